// A template over the user's own small type, whose signature takes a second run of nvcc.
struct Scale {
    float by;
    __device__ float operator()(float x) const { return x * by; }
};

template <class F> __global__ void map(float *x, F f) { x[threadIdx.x] = f(x[threadIdx.x]); }

void twice(float *x, int n) { map<<<1, n>>>(x, Scale{2}); }
