// A chain of dependent multiply-adds in each thread, so that its length can be set to a few nanoseconds.
extern "C" __global__ void chain(float* values, int steps) {
  float value = threadIdx.x;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) value = value * 0.5f + 1;
  values[blockIdx.x * blockDim.x + threadIdx.x] = value;
}
