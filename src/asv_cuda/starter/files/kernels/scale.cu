// An example of a whole kernel.
extern "C" __global__ void scale(const float* x, float factor, float* y, int count) {
  const int threads = gridDim.x * blockDim.x;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads) y[i] = factor * x[i];
}
