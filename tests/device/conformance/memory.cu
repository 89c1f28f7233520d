// State spaces, generic addresses, vectors, variables and parameters.
#include "checks.cuh"

__constant__ unsigned primes[8] = {2, 3, 5, 7, 11, 13};
__constant__ unsigned from_host[4];
__device__ short grid_of_shorts[2][3] = {{-1, 2}, {-300, 400, -500}};
__device__ float floats[] = {1.5f, -2.25f};
__device__ double doubles[] = {1e9, -0.5};
__device__ unsigned long long zeroed[40];
__device__ unsigned total = 1000;

struct Node {
    char tag;
    const Node *next;
    const char *name;
    const short *cell;
};

__device__ const Node last = {'z', nullptr, "last", &grid_of_shorts[1][2]};
__device__ Node first = {'a', &last, "first", &grid_of_shorts[0][1]};
__device__ const unsigned *into_constant = &primes[3];

__global__ void initialized_variables(In in, Out out) {
    unsigned x = in[INDEX];
    out[INDEX] = primes[x % 8] + grid_of_shorts[x % 2][x % 3] + (int)(floats[x % 2] * 4) +
                 (int)(doubles[x % 2] * 2) + (unsigned)zeroed[x % 40];
}

__global__ void addresses_in_initializers(In in, Out out) {
    const Node *node = in[INDEX] & 1 ? first.next : &first;
    out[INDEX] = node->tag + node->name[INDEX % 5] + *node->cell + !node->next + into_constant[INDEX % 2];
}

__device__ __noinline__ unsigned *counters() {
    static unsigned counts[THREADS] = {5, 6};
    return counts;
}

__global__ void static_locals(In in, Out out) {
    counters()[INDEX] += in[INDEX];
    out[INDEX] = counters()[INDEX];
}

__global__ void add_to_total(int index) {
    total += from_host[index];
}

__device__ __noinline__ unsigned space_of(const void *pointer) {
    return __isGlobal(pointer) | __isShared(pointer) << 1 | __isLocal(pointer) << 2 |
           __isConstant(pointer) << 3;
}

__device__ __noinline__ unsigned read_through(const unsigned *pointer) {
    return *pointer;
}
__device__ __noinline__ void write_through(unsigned *pointer, unsigned value) {
    *pointer = value;
}

// The lanes of one instruction reach into different spaces.
__global__ void generic_addresses(In in, Out out) {
    __shared__ unsigned shared[BLOCK];
    unsigned x = in[INDEX], local[2] = {1, 1};
    shared[THREAD] = out[INDEX] = 1;
    unsigned *places[] = {&out[INDEX], &shared[THREAD], &local[THREAD % 2], &primes[4]};
    if (x % 4 != 3) write_through(places[x % 4], x);
    out[INDEX] = read_through(places[x % 4]) + space_of(places[x % 4]) + 3 * out[INDEX] + 5 * shared[THREAD] +
                 7 * local[THREAD % 2];
}

__global__ void address_conversions(In in, Out out) {
    __shared__ unsigned shared[BLOCK];
    unsigned window = (unsigned)__cvta_generic_to_shared(shared), local = 9;
    asm volatile("st.shared.u32 [%0], %1;" ::"r"(window + 4 * THREAD), "r"(in[INDEX]) : "memory");
    __syncthreads();
    out[INDEX] =
        read_through((unsigned *)__cvta_shared_to_generic(window + 4 * (THREAD ^ 1))) +
        read_through((unsigned *)__cvta_local_to_generic(__cvta_generic_to_local(&local))) +
        read_through((unsigned *)__cvta_constant_to_generic(__cvta_generic_to_constant(primes) + 8)) +
        read_through((unsigned *)__cvta_global_to_generic(__cvta_generic_to_global(in)));
}

__global__ void vectors(In in, Out out) {
    __shared__ uint4 quads[BLOCK];
    __shared__ double2 pairs[BLOCK];
    uint4 quad = ((const uint4 *)in)[INDEX / 4];
    char4 bytes = ((const char4 *)in)[INDEX];
    short2 shorts = ((const short2 *)in)[INDEX];
    quads[THREAD] = make_uint4(quad.w, quad.z, quad.y, quad.x);
    pairs[THREAD] = make_double2(bytes.x - bytes.w, shorts.y);
    __syncthreads();
    uint4 other = quads[THREAD ^ 4];
    double2 pair = pairs[THREAD];
    unsigned sum = other.x + 2 * other.y + 3 * other.z + 4 * other.w + (int)(pair.x + pair.y);
    ((uchar4 *)out)[INDEX] = make_uchar4(sum, sum >> 8, sum >> 16, sum >> 24);
}

__global__ void cache_hints(In in, Out out) {
    const unsigned *at = in + INDEX;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(at)));
    unsigned sum =
        __ldg(at) + __ldca(at) + __ldcg(at) + __ldcs(at) + __ldcv(at) + *(const volatile unsigned *)at;
    if (THREAD % 3 == 0) __stcg(out + INDEX, sum);
    if (THREAD % 3 == 1) __stcs(out + INDEX, sum);
    if (THREAD % 3 == 2) __stwt(out + INDEX, sum);
}

// Every dynamic array starts at the same place, apart from the static ones.
extern __shared__ unsigned long long dynamic_longs[];
extern __shared__ unsigned dynamic_words[];

__global__ void dynamic_shared(In in, Out out) {
    __shared__ unsigned char fixed[BLOCK + 1];
    unsigned size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    dynamic_longs[THREAD] = (unsigned long long)in[INDEX] << 32 | blockIdx.x;
    fixed[THREAD] = THREAD;
    __syncthreads();
    int other = BLOCK - 1 - THREAD;
    out[INDEX] = dynamic_words[2 * other + 1] + dynamic_words[2 * other] + fixed[other] + size;
}

template <int Tag> __device__ __noinline__ unsigned *scratch() {
    __shared__ unsigned words[BLOCK];
    return words;
}

__global__ void shared_in_functions(In in, Out out) {
    scratch<0>()[THREAD] = in[INDEX];
    scratch<1>()[THREAD] = THREAD;
    __syncthreads();
    out[INDEX] = scratch<0>()[scratch<1>()[(THREAD + 50) % BLOCK]];
}

__global__ void unaligned_copies(In in, Out out) {
    unsigned char bytes[16];
    memset(bytes, 0x11, sizeof bytes);
    memcpy(bytes + 1 + THREAD % 3, in + INDEX, 1 + in[INDEX] % 4);
    memcpy(out + INDEX, bytes + 1 + THREAD % 3, 4);
}

__device__ __noinline__ unsigned sum_on_stack(unsigned x, unsigned count) {
    size_t top, block;
    asm volatile("stacksave.u64 %0; alloca.u64 %1, %2, 4;" : "=l"(top), "=l"(block) : "l"(count * 4ULL));
    unsigned *words = (unsigned *)__cvta_local_to_generic(block), sum = 0;
    for (unsigned i = 0; i < count; i++) write_through(words + i, x + i);
    for (unsigned i = 0; i < count; i++) sum += read_through(words + i);
    asm volatile("stackrestore.u64 %0;" ::"l"(top) : "memory");
    return sum;
}

__global__ void stack_allocation(In in, Out out) {
    out[INDEX] = sum_on_stack(in[INDEX], 1 + in[INDEX] % 4) - sum_on_stack(1, 3);
}

struct Record {
    char tag;
    double weight;
    unsigned table[5];
    short tail;
};

__global__ void parameters(long long *out, signed char a, Record copy, unsigned short b, double c,
                           const __grid_constant__ Record shared, bool d, float e, long long f) {
    copy.table[THREAD] += 100;
    long long all[] = {a,
                       b,
                       (long long)c,
                       d,
                       (long long)e,
                       f,
                       copy.tag,
                       (long long)copy.weight,
                       copy.tail,
                       copy.table[THREAD % 2],
                       read_through(&shared.table[THREAD])};
    for (int i = 0; i < 11; i++) out[THREAD * 11 + i] = all[i];
}

__global__ void coordinates(unsigned *out) {
    unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x, lane, below, from;
    asm("mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_lt; mov.u32 %2, %%lanemask_ge;"
        : "=r"(lane), "=r"(below), "=r"(from));
    unsigned *own = out + 3 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
    own[0] = lane + warpSize * gridDim.z;
    own[1] = below;
    own[2] = from;
}
