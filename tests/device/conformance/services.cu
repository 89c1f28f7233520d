// What a kernel asks of the system: printf, assert, trap and the heap.
#include "checks.cuh"

#include <assert.h>

__device__ const char *greeting = "from a global";

__global__ void print_formats(int number, double real, int *returned) {
    returned[0] = printf("%d %5d|%-5d|%05d %+d %u %x %#X %o %c\n", -number, number, number, number, number,
                         -number, number, number, number, 'k');
    printf("%hd %ld %lld %llu %llx\n", (short)-number, -5000000000L, -1LL << 62, ~0ULL, 0xabcdef012345ULL);
    printf("%f %.2f %10.3f %e %G %g %a\n", real, (float)real, -real, real, real * 1e-10, real * 1e3, 0.75);
    printf("%s, %8s|%-8s|%.3s %s\n", greeting, "ab", "cd", "truncated", number > 0 ? "yes" : "no");
    printf("%c%lld%c%f 100%%\n", 'a', 1LL << 40, 'b', 0.5);
    returned[1] = printf("nothing to format\n");
}

__global__ void print_from_some_threads() {
    if (INDEX % 50 == 7) printf("<%d of %d>\n", THREAD, (int)blockIdx.x);
}

__global__ void assert_below(int limit) {
    int index = INDEX;
    assert(index < limit);
}

__global__ void trap_in(int index) {
    if (INDEX == index) __trap();
}

__global__ void own_heap_blocks(In in, Out out) {
    unsigned count = 1 + in[INDEX] % 9, sum = 0;
    volatile unsigned *words = (unsigned *)malloc(count * sizeof *words);
    for (unsigned i = 0; i < count; i++) words[i] = in[INDEX] + i;
    __syncthreads();
    for (unsigned i = 0; i < count; i++) sum += words[i];
    out[INDEX] = sum + (size_t)words % 16;
    free((void *)words);
    free(nullptr);
}

__device__ unsigned *kept[BLOCKS];

// One kernel allocates, and another block of a later one reads and frees.
__global__ void keep_on_the_heap(In in, Out out) {
    if (THREAD == 0) kept[blockIdx.x] = new unsigned[BLOCK];
    __syncthreads();
    out[INDEX] = kept[blockIdx.x][THREAD] = in[INDEX];
}

__global__ void take_from_the_heap(In, Out out) {
    unsigned *words = kept[(blockIdx.x + 1) % BLOCKS];
    out[INDEX] = words[THREAD];
    __syncthreads();
    if (THREAD == 0) delete[] words;
}

__device__ void *volatile too_large;

__global__ void exhausted_heap(In, Out out) {
    if (INDEX == 0) too_large = malloc(1ULL << 40);
    out[INDEX] = INDEX != 0 || too_large == nullptr;
}

__global__ void clocks_advance(In, Out out) {
    long long before = clock64();
    while (clock64() - before < 100) {
    }
    out[INDEX] = clock64() > before;
}
