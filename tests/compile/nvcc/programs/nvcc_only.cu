// Marks that depend on __NVCC__, which NVRTC does not define, and an integer type that it must be asked for.
#ifdef __NVCC__
#define CALLABLE __host__ __device__
#else
#define CALLABLE
#endif

CALLABLE int high_half(unsigned __int128 x) { return (int)(x >> 64); }

__global__ void answer(int *out) { out[0] = high_half((unsigned __int128)(42 + out[0]) << 64); }
