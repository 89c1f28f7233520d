// Follows a source that has the kernel `k`, and exports it to tvm-ffi as `run`. Each pointer becomes a tensor,
// of which nothing is checked.
#include <tvm/ffi/extra/c_env_api.h>

template <class T> struct Passed {
    using type = T;
    static T value(T number) {
        return number;
    }
};

template <class T> struct Passed<T *> {
    using type = tvm::ffi::TensorView;
    static T *value(type tensor) {
        return static_cast<T *>(tensor.data_ptr());
    }
};

template <class Kernel> struct Launcher;
template <class... P> struct Launcher<void(P...)> {
    static void run(typename Passed<P>::type... arguments) {
        k<<<1, 32, 0, static_cast<cudaStream_t>(TVMFFIEnvGetStream(kDLCUDA, 0))>>>(Passed<P>::value(arguments)...);
    }
};

TVM_FFI_DLL_EXPORT_TYPED_FUNC(run, Launcher<decltype(k)>::run);
