// The least that a kernel can do with some bytes: read them all, and write others. Each thread reads `Loads` words of 16 bytes.
template <int Loads> __device__ void traffic(const uint4* __restrict__ in, uint4* __restrict__ out, unsigned writes) {
  const unsigned first = blockIdx.x * Loads * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
  unsigned all = 0;
#pragma unroll
  for (int i = 0; i < Loads; ++i) {
    const uint4 word = in[first + i * blockDim.x];
    all |= word.x | word.y | word.z | word.w;
  }
  // The input is all ones, so no thread writes for this reason. It keeps the loads of those that write nothing.
  if (all == 0) *out = {};
#pragma unroll 1
  for (unsigned at = blockIdx.x * blockDim.x + threadIdx.x; at < writes; at += threads) out[at] = {all, all, all, all};
}

#define TRAFFIC(loads) \
  extern "C" __global__ void traffic_##loads(const uint4* in, uint4* out, unsigned writes) { traffic<loads>(in, out, writes); }
TRAFFIC(1)
TRAFFIC(2)
TRAFFIC(4)
TRAFFIC(8)
