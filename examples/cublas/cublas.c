// kjit, the CUDA runtime and cuBLAS share memory and streams, each way round.
#include <kjit/kjit.h>

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

enum { COUNT = 1000 };

static const char *source = "__global__ void count_up(float *x, int n) {\n"
                            "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                            "  if (i < n) x[i] = i;\n"
                            "}\n";

#define CUDA_CHECK(call) cuda_check((int)(call), #call)

static void cuda_check(int code, const char *call) {
    if (code == 0) return;
    fprintf(stderr, "%s gave %d\n", call, code);
    exit(1);
}

int main(void) {
    // Both use the GPU's primary context, so there is nothing to connect.
    kjit_device *gpu;
    kjit_module *mod;
    cublasHandle_t blas;
    KJIT_CHECK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_GPU}, &gpu));
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.name = "count_up", .code = source}, &mod));
    CUDA_CHECK(cublasCreate(&blas));

    // kjit works in the runtime's memory, on the runtime's stream.
    float *x, *y, host[COUNT], two = 2;
    cudaStream_t theirs;
    kjit_stream *borrowed, *ours;
    CUDA_CHECK(cudaMalloc((void **)&x, COUNT * sizeof *x));
    CUDA_CHECK(cudaStreamCreateWithFlags(&theirs, cudaStreamNonBlocking));
    KJIT_CHECK(kjit_stream_borrow(gpu, theirs, &borrowed));
    KJIT_CHECK(kjit_launch(mod, "count_up", KJIT_CONFIG(.threads = {COUNT}, .stream = borrowed), x, COUNT));

    // cuBLAS and the runtime work in kjit's memory, on kjit's stream.
    KJIT_CHECK(kjit_stream_create(gpu, &ours));
    KJIT_CHECK(kjit_stream_after(gpu, ours, borrowed));
    KJIT_CHECK(kjit_alloc(gpu, &y, COUNT));
    KJIT_CHECK(kjit_copy_async(gpu, y, x, COUNT, ours));
    CUDA_CHECK(cublasSetStream(blas, kjit_stream_native(ours)));
    CUDA_CHECK(cublasSaxpy(blas, COUNT, &two, x, 1, y, 1));
    CUDA_CHECK(cudaMemcpyAsync(host, y, sizeof host, cudaMemcpyDeviceToHost, kjit_stream_native(ours)));
    KJIT_CHECK(kjit_stream_wait(gpu, ours));
    CUDA_CHECK(cublasDestroy(blas));

    // Closing takes only what kjit made.
    float last;
    kjit_device_close(gpu);
    CUDA_CHECK(cudaMemcpyAsync(&last, x + COUNT - 1, sizeof last, cudaMemcpyDeviceToHost, theirs));
    CUDA_CHECK(cudaStreamSynchronize(theirs));
    CUDA_CHECK(cudaStreamDestroy(theirs));
    CUDA_CHECK(cudaFree(x));

    bool right = last == COUNT - 1;
    for (int i = 0; i < COUNT; i++) right = right && host[i] == (float)(3 * i);
    puts(right ? "right" : "WRONG");
    return !right;
}
