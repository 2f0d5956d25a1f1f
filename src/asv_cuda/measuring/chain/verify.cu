// Compare a full GPU's results with the host's pattern there, since fetching them would take longer than
// timing them. `pattern` holds a wanted value and a mask for each word. The earliest wrong word is left in
// `first_wrong`.
extern "C" __global__ void verify(const unsigned* words, unsigned count, const uint2* pattern, unsigned period,
                                  unsigned* first_wrong) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count && ((words[i] ^ pattern[i % period].x) & pattern[i % period].y)) atomicMin(first_wrong, i);
}
