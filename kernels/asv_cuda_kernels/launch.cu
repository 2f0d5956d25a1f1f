// Empty kernels, so that a launch is all there is to time. empty_N takes N - 1 arrays and a length.

#define FOUR float*, float*, float*, float*
#define FIFTEEN FOUR, FOUR, FOUR, float*, float*, float*

extern "C" __global__ void empty_0() {}
extern "C" __global__ void empty_3(float*, float*, int) {}
extern "C" __global__ void empty_16(FIFTEEN, int) {}
extern "C" __global__ void empty_64(FIFTEEN, FIFTEEN, FIFTEEN, FIFTEEN, float*, float*, float*, int) {}
