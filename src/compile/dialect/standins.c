#include "compile/dialect/standins.h"

#include "compile/dialect/dialect.h"

static const char host_headers[] =
    // C and C++.
    "fenv.h locale.h setjmp.h signal.h stdatomic.h tgmath.h threads.h uchar.h wchar.h wctype.h complex.h "
    "cfenv clocale csetjmp csignal cuchar cwchar cwctype any barrier charconv chrono codecvt compare "
    "condition_variable coroutine deque execution expected filesystem format forward_list fstream future "
    "iomanip ios istream latch list locale map memory_resource mutex print queue random ranges regex "
    "scoped_allocator semaphore set shared_mutex source_location stack stop_token streambuf string_view "
    "syncstream system_error thread typeindex typeinfo unordered_map unordered_set valarray bits/* "
    "experimental/* ext/* cxxabi.h "
    // The system.
    "alloca.h arpa/* dirent.h dlfcn.h endian.h err.h error.h execinfo.h fcntl.h getopt.h glob.h libgen.h "
    "linux/* netdb.h netinet/* numa.h poll.h pthread.h pwd.h regex.h sched.h semaphore.h strings.h syslog.h "
    "sys/auxv.h sys/epoll.h sys/file.h sys/ioctl.h sys/ipc.h sys/mman.h sys/param.h sys/prctl.h "
    "sys/resource.h sys/select.h sys/shm.h sys/socket.h sys/stat* sys/sys* sys/time* sys/u* sys/wait.h "
    "termios.h unistd.h windows.h Windows.h conio.h cpuid.h immintrin.h emmintrin.h xmmintrin.h smmintrin.h "
    "x86intrin.h arm_neon.h omp.h openacc.h mpi.h "
    // NVIDIA's libraries.
    "cublas.h cublasLt.h cublasXt.h cudnn* cufftXt.h cufftw.h cusolver* cusparse* cupti* cutensor.h cufile.h "
    "cudaGL.h cudaProfiler.h cuda_egl_interop.h cuda_gl_interop.h cuda_profiler_api.h curand_mtgp32_host.h "
    "nccl.h npp* nvjpeg.h nvJitLink.h nvml.h nvrtc.h nvToolsExt* nvtx3/* NvInfer* cub/device/* "
    "cub/util_allocator.cuh thrust/async/* thrust/device_allocator.h thrust/device_delete.h "
    "thrust/device_free.h thrust/device_malloc* thrust/device_new* thrust/device_vector.h "
    "thrust/host_vector.h thrust/mr/* thrust/system/* thrust/system_error.h thrust/universal_* "
    // The helpers of NVIDIA's samples.
    "helper_cuda.h helper_functions.h helper_gl.h helper_image.h helper_string.h helper_timer.h "
    // What programs with kernels often use beside them.
    "GL/* GLFW/* SDL* SFML/* vulkan/* opencv2/* opencv/* png.h jpeglib.h tiffio.h zlib.h hdf5.h netcdf.h "
    "fftw3.h cblas.h lapacke.h mkl.h gsl/gsl_* boost/* tbb/* fmt/* spdlog/* nlohmann/* gtest/* gmock/* "
    "catch2/* benchmark/* gflags/* glog/* Python.h pybind11/* nanobind/* numpy/* mex.h jni.h torch/* ATen/* "
    "c10/* kjit/kjit.h";

// Cheapest first.
static const char implicit[] = "kjit/std/math_macros.h climits";
static const char c_headers[] =
    "cstddef cstdint sys/types.h cfloat kjit/std/math_rare.h cmath cstdlib cstring cstdio ctime";
static const char cxx_headers[] = "kjit/std/core.h algorithm numeric limits type_traits utility array tuple "
                                  "functional iterator complex atomic";

bool kjit_header_is_for_host(struct bytes header) {
    return kjit_text_among(header, host_headers);
}

bool kjit_header_needs_thrust_setup(struct bytes header) {
    // NVRTC reads these as they are.
    return kjit_text_among(header, "thrust/*") &&
           !kjit_text_among(header, "thrust/functional.h thrust/pair.h thrust/tuple.h thrust/version.h "
                                    "thrust/iterator/* thrust/type_traits/* thrust/detail/*");
}

static const struct named_bytes *builtin(struct bytes name) {
    for (size_t i = 0; i < kjit_builtin_headers_count; i++)
        if (text_is(name, kjit_builtin_headers[i].name)) return &kjit_builtin_headers[i];
    return NULL;
}

bool kjit_header_uses_libcudacxx(struct bytes header) {
    const struct named_bytes *standin = builtin(header);
    return kjit_text_among(header, "cuda/* cub/* thrust/* cooperative_groups* curand* cutlass/* cute/*") ||
           (standin && kjit_bytes_have(standin->contents, "#include <cuda/std/"));
}

static kjit_status add_name(struct arena *arena, struct map *names, struct bytes name, const char *header) {
    if (name.data[0] == '_' || kjit_map_get(names, name.data, name.size)) return KJIT_OK;
    return kjit_map_put(arena, names, name.data, name.size, (void *)header) ? KJIT_OK : FAIL_NO_MEMORY();
}

// A stand-in's own names are all reserved ones, so any other word in it is one that it offers, or a keyword.
static kjit_status add_names(struct arena *arena, const char *headers, struct map *names) {
    for (size_t length; *headers; headers += length + (headers[length] == ' ')) {
        length = strcspn(headers, " ");
        const struct named_bytes *header = builtin((struct bytes){headers, length});
        struct outline outline;
        if (!header) continue;
        TRY(kjit_outline(arena, header->contents, &outline));
        for (size_t i = 0; i < outline.macros.count; i++)
            TRY(add_name(arena, names, outline.macros.items[i].name, header->name));
        for (size_t i = 0; i < outline.code.count; i++) {
            const struct word *word = &outline.code.items[i];
            if (word->kind == WORD_NAME && !(i > 0 && word_is(word - 1, ".")))
                TRY(add_name(arena, names, word->text, header->name));
        }
    }
    return KJIT_OK;
}

kjit_status kjit_standin_names(struct arena *arena, enum standin_set set, struct map *out) {
    *out = (struct map){0};
    TRY(add_names(arena, implicit, out));
    if (set >= STANDINS_C) TRY(add_names(arena, c_headers, out));
    return set == STANDINS_ALL ? add_names(arena, cxx_headers, out) : KJIT_OK;
}
