// An example of a whole kernel.
extern "C" __global__ void scale(const float* x, float factor, float* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] = factor * x[i];
}
