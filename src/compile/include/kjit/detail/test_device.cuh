// The device's half of `kjit test`. None of this is part of the API.
#ifndef KJIT_DETAIL_TEST_DEVICE_CUH
#define KJIT_DETAIL_TEST_DEVICE_CUH

#include <kjit/detail/test_channel.h>

namespace kjit_testing {

// A template, so that the linked parts of a module have one between them.
template <class = void> __device__ kjit_test_channel channel;

struct site {
    const char *file;
    int line;
    const char *text;
};

__device__ inline kjit_test_shape shape(dim3 grid = 1, dim3 block = 1, unsigned long long shared_bytes = 0) {
    return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes};
}

__device__ inline bool begin(kjit_test_shape wanted) {
    if (channel<>.running) return true;
    channel<>.shape = wanted;
    return false;
}

__device__ __noinline__ inline void copy_text(char *to, unsigned size, const char *from) {
#pragma unroll 1
    for (unsigned i = 0; i + 1 < size && from[i]; i++) to[i] = from[i];
}

__device__ inline void note(kjit_test_site &to, site from) {
    copy_text(to.file, sizeof to.file, from.file);
    copy_text(to.text, sizeof to.text, from.text);
    to.line = from.line;
}

// ---- Expectations

// The overloads rank a type: an integer or enum, a pointer, what converts to a double, anything else.
template <int Rank> struct rank : rank<Rank - 1> {};
template <> struct rank<0> {};
template <bool> struct only_if {};
template <> struct only_if<true> { using type = int; };

__device__ inline kjit_test_value real(unsigned kind, double number) {
    kjit_test_value value{kind};
    value.real = number;
    return value;
}

template <class Type, typename only_if<!__is_class(Type) && !__is_union(Type)>::type = 0>
__device__ auto value_of(const Type &x, rank<3>) -> decltype((void)(int(x) + sizeof(x & x)), kjit_test_value()) {
    return {unsigned(x < Type(1) && x != Type() ? KJIT_TEST_SIGNED : KJIT_TEST_UNSIGNED), 0, {(unsigned long long)x}};
}
template <class Type, typename only_if<__is_enum(Type)>::type = 0>
__device__ kjit_test_value value_of(const Type &x, rank<4>) {
    return value_of(__underlying_type(Type)(x), rank<3>());
}
template <class Type> __device__ kjit_test_value value_of(Type *const &x, rank<2>) {
    return {KJIT_TEST_POINTER, 0, {(unsigned long long)x}};
}
__device__ inline kjit_test_value value_of(decltype(nullptr), rank<2>) {
    return {KJIT_TEST_POINTER};
}
template <class Type>
__device__ auto value_of(const Type &x, rank<1>) -> decltype((void)float(x), kjit_test_value()) {
    return sizeof x < sizeof(double) ? real(KJIT_TEST_FLOAT, float(x)) : real(KJIT_TEST_DOUBLE, double(x));
}
template <class Type> __device__ kjit_test_value value_of(const Type &x, rank<0>) {
    kjit_test_value value{KJIT_TEST_BYTES, sizeof x};
    memcpy(value.bytes, &x, sizeof x < sizeof value.bytes ? sizeof x : sizeof value.bytes);
    return value;
}

__device__ __noinline__ inline kjit_test_failure *fail(site where) {
    unsigned long long index = atomicAdd(&channel<>.failure_count, 1ull);
    if (index >= KJIT_TEST_FAILURES) return nullptr;
    kjit_test_failure &failure = channel<>.failures[index];
    note(failure.site, where);
    failure.block[0] = blockIdx.x, failure.block[1] = blockIdx.y, failure.block[2] = blockIdx.z;
    failure.thread[0] = threadIdx.x, failure.thread[1] = threadIdx.y, failure.thread[2] = threadIdx.z;
    return &failure;
}

template <class... Values> __device__ void fail_with(site where, const Values &...values) {
    kjit_test_failure *failure = fail(where);
    if (!failure) return;
    const kjit_test_value all[] = {value_of(values, rank<4>())...};
    for (const kjit_test_value &value : all) failure->values[failure->value_count++] = value;
}

__device__ inline bool met(bool holds) {
    *(volatile unsigned *)&channel<>.has_expected = 1;
    return holds;
}

__device__ inline void expect(site where, bool holds) {
    if (!met(holds)) fail(where);
}

// C++ takes -1 to equal the largest unsigned.
__device__ inline bool signs_differ(const kjit_test_value &a, const kjit_test_value &b) {
    return a.kind <= KJIT_TEST_UNSIGNED && b.kind <= KJIT_TEST_UNSIGNED && a.kind != b.kind;
}

template <class Left, class Right> __device__ void expect_equal(site where, Left a, Right b) {
    if (!::kjit_testing::met(bool(a == b)) || signs_differ(value_of(a, rank<4>()), value_of(b, rank<4>()))) fail_with(where, a, b);
}

template <class Left, class Right> __device__ double distance(Left a, Right b) {
    // A double would round away the low bits of two large integers.
    const kjit_test_value x = value_of(a, rank<4>()), y = value_of(b, rank<4>());
    if (x.kind <= KJIT_TEST_UNSIGNED && x.kind == y.kind && sizeof a <= 8 && sizeof b <= 8)
        return double(x.integer > y.integer ? x.integer - y.integer : y.integer - x.integer);
    // Equal infinities are near each other, and a NaN is near nothing.
    return double(a) == double(b) ? 0 : fabs(double(a) - double(b));
}

template <class Left, class Right> __device__ void expect_near(site where, Left a, Right b, double tolerance) {
    if (!::kjit_testing::met(::kjit_testing::distance(a, b) <= tolerance)) fail_with(where, a, b, tolerance);
}

// ---- Requests

// The host's answer, or null where this is the first time here.
__device__ __noinline__ inline const kjit_test_answer *ask(site where, kjit_test_request request) {
    const kjit_test_answer *answer = &channel<>.answers[channel<>.answers_used];
    if (channel<>.answers_used < channel<>.answer_count && answer->request == request) return channel<>.answers_used++, answer;
    note(channel<>.site, where);
    channel<>.request = request;
    return nullptr;
}

__device__ inline void wait_for_host() {
    asm volatile("exit;" ::: "memory");
}

template <class Type> __device__ Type *buffer(site where, long long count) {
    if (const kjit_test_answer *answer = ask(where, KJIT_TEST_WANTS_BUFFER)) return (Type *)answer->address;
    channel<>.count = count;
    channel<>.element_size = sizeof(Type);
    wait_for_host();
    return nullptr;
}

__device__ __noinline__ inline void copy_bytes(void *to, const void *from, unsigned long long size) {
    unsigned long long done = 0;
    if (((unsigned long long)to | (unsigned long long)from) % 16 == 0) {
        // One thread is fast only with many loads under way.
        struct { uint4 words[16]; } run;
#pragma unroll 1
        for (; done + sizeof run <= size; done += sizeof run) {
            run = *(const decltype(run) *)((const char *)from + done);
            *(decltype(run) *)((char *)to + done) = run;
        }
    }
#pragma unroll 1
    for (; done < size; done++) ((char *)to)[done] = ((const char *)from)[done];
}

// A reference travels as an address.
template <class Type> struct packed { Type value; };
template <class Type> struct packed<Type &> { Type &value; };

template <class Type> __device__ int add_argument(unsigned &used, packed<Type> argument) {
    channel<>.argument_sizes[channel<>.argument_count++] = sizeof argument;
    copy_bytes(channel<>.arguments + used, &argument, sizeof argument);
    return used += sizeof argument;
}

template <class... Types> struct total { enum { size = 0 }; };
template <class First, class... Rest> struct total<First, Rest...> {
    enum { size = sizeof(packed<First>) + total<Rest...>::size };
};

// The host reads which kernel is meant from this variable's name, so the compiler alone looks names up.
// Naming a template kernel here also instantiates it.
template <class Kernel, Kernel> __device__ char token;

template <class Kernel> struct launcher;
template <class... Params> struct launcher<void (*)(Params...)> {
    const char *kernel;
    site where;
    kjit_test_shape wanted;

    static_assert(sizeof...(Params) <= KJIT_TEST_ARGUMENTS && total<Params...>::size <= sizeof channel<>.arguments,
                  "KJIT_LAUNCH takes at most 64 arguments, of 4096 bytes in all");

    __device__ void operator()(Params... arguments) const {
        if (const kjit_test_answer *answer = ask(where, KJIT_TEST_WANTS_LAUNCH)) {
            const kjit_test_patch *patches = (const kjit_test_patch *)answer->address;
            for (unsigned i = 0; i < answer->patch_count; i++) copy_bytes(patches[i].to, patches[i].from, patches[i].size);
            // The compiler cannot see that those bytes are the test's floats and ints.
            asm volatile("" ::: "memory");
            return;
        }
        channel<>.kernel = kernel;
        channel<>.shape = wanted;
        unsigned used = 0;
        const int in_order[] = {0, add_argument(used, packed<Params>{arguments})...};
        (void)in_order, (void)used;
        wait_for_host();
    }
};

} // namespace kjit_testing

#endif
