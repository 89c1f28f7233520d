// Functions that nvcc has with no #include. Each is a template, so that a definition of the user's or of a
// later NVRTC's wins.
#pragma once

#if __CUDA_ARCH__ >= 900
template <class = void> __device__ void cudaGridDependencySynchronize() {
    asm volatile("griddepcontrol.wait;" ::: "memory");
}
template <class = void> __device__ void cudaTriggerProgrammaticLaunchCompletion() {
    asm volatile("griddepcontrol.launch_dependents;" :::);
}
#endif

template <class = void> __device__ struct CUgraphExec_st *cudaGetCurrentGraphExec() {
    unsigned long long __graph;
    asm("mov.u64 %0, %%current_graph_exec;" : "=l"(__graph));
    return (struct CUgraphExec_st *)__graph;
}

template <class = void> __device__ int __builtin_popcount(unsigned __x) { return __popc(__x); }
template <class = void> __device__ int __builtin_popcountll(unsigned long long __x) { return __popcll(__x); }
template <class = void> __device__ int __builtin_clz(unsigned __x) { return __clz((int)__x); }
template <class = void> __device__ int __builtin_clzll(unsigned long long __x) { return __clzll((long long)__x); }
template <class = void> __device__ int __builtin_ctz(unsigned __x) { return __clz((int)__brev(__x)); }
template <class = void> __device__ int __builtin_ctzll(unsigned long long __x) { return __clzll((long long)__brevll(__x)); }
