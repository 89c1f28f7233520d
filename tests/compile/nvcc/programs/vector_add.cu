// A first tutorial, in C.
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>
#include <cuda.h>
#include "cuda_runtime.h"
#include "device_launch_parameters.h"

#define N 8
#define CUDA_CHECK(call)                                                        \
    do {                                                                        \
        cudaError_t status = (call);                                            \
        if (status != cudaSuccess) {                                            \
            fprintf(stderr, "%s:%d: {%s\n", __FILE__, __LINE__, cudaGetErrorString(status)); \
            exit(EXIT_FAILURE);                                                 \
        }                                                                       \
    } while (0)
#define gpuErrchk(ans) { gpuAssert((ans), __FILE__, __LINE__); }

inline void gpuAssert(cudaError_t code, const char *file, int line, bool abort = true) {
    if (code != cudaSuccess && abort) exit(code);
}

int *host_a, *host_b = NULL, results[N] = {0};
static struct timeval started;
const char *title = "vector add }";
FILE *report;
double seconds(void);

__global__ void answer(int *out) {
    int sum = 0;
    for (int i = 0; i < N; i++) sum += i;
    out[0] = sum + __LINE__ - 20 + (CUDA_VERSION < 11000);
}

double seconds(void) {
    struct timeval now;
    gettimeofday(&now, 0);
    return now.tv_sec - started.tv_sec; // Don't mind the {
}

int main(int argc, char **argv) {
    int *device;
    CUDA_CHECK(cudaMalloc((void **)&device, N * sizeof(int)));
    answer<<<1, 1>>>(device);
    gpuErrchk(cudaMemcpy(results, device, sizeof(int), cudaMemcpyDeviceToHost))
#pragma omp parallel for
    for (int i = 0; i < argc; i++) printf("%c %s\n", '}', argv[i]);
    return 0;
}
