// Under NVRTC these two headers make uint64_t a long long. This gives them the host's <stdint.h> instead.
#include <cassert>
#include <nv/target>
#include <stdint.h>

#undef __CUDACC_RTC__
#include <cuda_awbarrier_helpers.h>
#include <cuda_pipeline_helpers.h>
#define __CUDACC_RTC__ 1
