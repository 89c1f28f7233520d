// Comes before Thrust's headers, which take NVRTC for a host compiler. With -default-device their host
// functions become device functions, and thrust::device runs in the calling thread, as it does with nvcc.
#pragma once

#undef __host__
#define __host__
#ifndef THRUST_DEVICE_SYSTEM
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#endif
// Thrust uses what it has deprecated. nvcc keeps quiet about that, since these are system headers to it.
#ifndef CCCL_IGNORE_DEPRECATED_API
#define CCCL_IGNORE_DEPRECATED_API
#endif

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <iosfwd>
#include <iterator>
#include <limits>
#include <new>
#include <utility>

// What Thrust names in code that a kernel never reaches. A string has the size of the host's, so that a
// struct that holds one keeps its layout.
namespace std {
template <class _Tp> class allocator;
template <class _Alloc> struct allocator_traits;
template <class _Tp, class _Alloc = allocator<_Tp>> class vector;

class string {
    void *__host_layout[4];

  public:
    string(const char * = "");
    string &operator=(const char *);
    string &operator+=(const string &);
    const char *c_str() const;
    bool empty() const;
};

struct runtime_error : exception { runtime_error(const string &); };
struct length_error : exception { length_error(const string &); };
}

// Thrust specializes std::iterator_traits for its pointer, which libcu++ does not consult under NVRTC.
#include <thrust/detail/config.h>
THRUST_NAMESPACE_BEGIN
template <class, class, class, class> class pointer;
// Thrust 2.8 leaves this out under NVRTC, and names it all the same.
namespace detail {
template <class, template <class> class, class...> struct execute_with_allocator_and_dependencies;
}
THRUST_NAMESPACE_END
template <class _Tp, class _Tag, class _Ref, class _Derived>
struct cuda::std::iterator_traits<THRUST_NS_QUALIFIER::pointer<_Tp, _Tag, _Ref, _Derived>>
    : ::std::iterator_traits<THRUST_NS_QUALIFIER::pointer<_Tp, _Tag, _Ref, _Derived>> {};

// Newer releases mark each algorithm for the host's profiler.
#ifndef _CCCL_NVTX_RANGE_SCOPE
#define _CCCL_NVTX_RANGE_SCOPE(name)
#define _CCCL_NVTX_RANGE_SCOPE_IF(condition, name)
#endif

// A sort that finds no room on the device's heap throws. In a kernel it traps, as with nvcc.
#define throw __trap(), (void)sizeof
#include <thrust/detail/allocator/temporary_allocator.h>
#undef throw
