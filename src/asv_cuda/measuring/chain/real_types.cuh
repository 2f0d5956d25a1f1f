// The C++ type behind each real type's name in a series, for the peers.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace types {

using I8 = signed char;
using I16 = short;
using I32 = int;
using I64 = long long;
using I128 = __int128;
using F16 = __half;
using BF16 = __nv_bfloat16;
using F32 = float;
using F64 = double;
#ifdef __CUDACC_RTC_FLOAT128__
using F128 = __float128;
#endif

}  // namespace types
