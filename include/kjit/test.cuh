/// Tests for kernels, written beside them and run by `kjit test`. In any other build they make no code.
///
///   KJIT_TEST(name) { ... }                          one thread
///   KJIT_TEST(name, grid, block[, shared]) { ... }   every thread of that launch
///
///   KJIT_EXPECT(condition)
///   KJIT_EXPECT_EQ(a, b)
///   KJIT_EXPECT_NEAR(a, b, tolerance)
///   KJIT_EXPECT_ARRAY_NEAR(actual, expected, count, relative[, absolute])
///
/// A test of one thread can also run real kernels:
///
///   T *p = KJIT_BUFFER(T, count);                    zeroed, and freed after the test
///   T *p = KJIT_UNWRITTEN_BUFFER(T, count);          the same, but for a kernel to fill
///   KJIT_LAUNCH(kernel, grid, block[, shared])(arguments...);   waits for it
#ifndef KJIT_TEST_CUH
#define KJIT_TEST_CUH

#ifdef KJIT_TESTING

#include <kjit/detail/test_device.cuh>

#define KJIT_TEST(name, ...)                                                  \
    static __device__ void kjit_body_##name();                                \
    __global__ void kjit_test_##name() {                                      \
        if (::kjit_testing::__begin(::kjit_testing::__shape(__VA_ARGS__))) kjit_body_##name(); \
    }                                                                         \
    static __device__ void kjit_body_##name()

#define KJIT_SITE_(text) ::kjit_testing::__site{__FILE__, __LINE__, text}
#define KJIT_EXPECT(...) ::kjit_testing::__expect(KJIT_SITE_(#__VA_ARGS__), bool(__VA_ARGS__))
#define KJIT_EXPECT_EQ(...) ::kjit_testing::__expect_equal(KJIT_SITE_(#__VA_ARGS__), __VA_ARGS__)
#define KJIT_EXPECT_NEAR(...) ::kjit_testing::__expect_near(KJIT_SITE_(#__VA_ARGS__), __VA_ARGS__)
#define KJIT_EXPECT_ARRAY_NEAR(...) ::kjit_testing::__expect_array_near(KJIT_SITE_(#__VA_ARGS__), __VA_ARGS__)
#define KJIT_BUFFER(type, count) ::kjit_testing::__buffer<type>(KJIT_SITE_(#type), count, false)
#define KJIT_UNWRITTEN_BUFFER(type, count) ::kjit_testing::__buffer<type>(KJIT_SITE_(#type), count, true)
#define KJIT_LAUNCH(kernel, ...)                                                                   \
    ::kjit_testing::__launcher<decltype(&kernel)>{&::kjit_testing::__token<decltype(&kernel), &kernel>, \
                                                KJIT_SITE_(#kernel), ::kjit_testing::__shape(__VA_ARGS__)}

#else

namespace kjit_testing {
template <class... _Args> __device__ inline void __ignore(const _Args &...) {}
template <class _Type> __device__ inline _Type *__no_buffer(long long) { return nullptr; }
} // namespace kjit_testing

// A template that nothing instantiates.
#define KJIT_TEST(name, ...) template <class> __device__ void kjit_body_##name()
#define KJIT_EXPECT(...) ((void)(false && bool(__VA_ARGS__)))
#define KJIT_EXPECT_EQ(...) (false ? ::kjit_testing::__ignore(__VA_ARGS__) : (void)0)
#define KJIT_EXPECT_NEAR(...) KJIT_EXPECT_EQ(__VA_ARGS__)
#define KJIT_EXPECT_ARRAY_NEAR(...) KJIT_EXPECT_EQ(__VA_ARGS__)
#define KJIT_BUFFER(type, count) ::kjit_testing::__no_buffer<type>(count)
#define KJIT_UNWRITTEN_BUFFER(type, count) KJIT_BUFFER(type, count)
#define KJIT_LAUNCH(kernel, ...) ::kjit_testing::__ignore(__VA_ARGS__), ::kjit_testing::__ignore

#endif
#endif
