// One reduction of each warp of an array.
#include "real_types.cuh"
#include "warp_reduce.cuh"

namespace tuned {
using sum = asv_cuda::Sum;
using min = asv_cuda::Min;
using max = asv_cuda::Max;
}  // namespace tuned

namespace types {
using C32 = __half2;
using CB32 = __nv_bfloat162;
using C64 = float2;
using C128 = double2;
using U8 = unsigned char;
using U16 = unsigned short;
using U32 = unsigned;
using U64 = unsigned long long;
using U128 = unsigned __int128;
}  // namespace types

#define REDUCE_ONCE(op, T, width)                                            \
  extern "C" __global__ void op##_##T##_##width(types::T* values) {          \
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;                \
    values[i] = asv_cuda::warp_reduce<tuned::op, width>(values[i]);          \
  }
