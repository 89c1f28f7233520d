/// Tests for kernels, written beside them and run by `kjit test`. In any other build they make no code.
///
///   KJIT_TEST(name) { ... }                          one thread
///   KJIT_TEST(name, grid, block[, shared]) { ... }   every thread of that launch
///
///   KJIT_EXPECT(condition)
///   KJIT_EXPECT_EQ(a, b)
///   KJIT_EXPECT_NEAR(a, b, tolerance)
///
/// A test of one thread can also run real kernels:
///
///   T *p = KJIT_BUFFER(T, count);                    zeroed, and freed after the test
///   KJIT_LAUNCH(kernel, grid, block[, shared])(arguments...);   waits for it
#ifndef KJIT_TEST_CUH
#define KJIT_TEST_CUH

#ifdef KJIT_TESTING

#include <kjit/detail/test_device.cuh>

#define KJIT_TEST(name, ...)                                                  \
    static __device__ void kjit_body_##name();                                \
    __global__ void kjit_test_##name() {                                      \
        if (::kjit_testing::begin(::kjit_testing::shape(__VA_ARGS__))) kjit_body_##name(); \
    }                                                                         \
    static __device__ void kjit_body_##name()

#define KJIT_SITE_(text) ::kjit_testing::site{__FILE__, __LINE__, text}
#define KJIT_EXPECT(...) ::kjit_testing::expect(KJIT_SITE_(#__VA_ARGS__), bool(__VA_ARGS__))
#define KJIT_EXPECT_EQ(...) ::kjit_testing::expect_equal(KJIT_SITE_(#__VA_ARGS__), __VA_ARGS__)
#define KJIT_EXPECT_NEAR(...) ::kjit_testing::expect_near(KJIT_SITE_(#__VA_ARGS__), __VA_ARGS__)
#define KJIT_BUFFER(type, count) ::kjit_testing::buffer<type>(KJIT_SITE_(#type), count)
#define KJIT_LAUNCH(kernel, ...)                                                                   \
    ::kjit_testing::launcher<decltype(&kernel)>{&::kjit_testing::token<decltype(&kernel), &kernel>, \
                                                KJIT_SITE_(#kernel), ::kjit_testing::shape(__VA_ARGS__)}

#else

namespace kjit_testing {
template <class... Args> __device__ inline void ignore(const Args &...) {}
template <class Type> __device__ inline Type *no_buffer(long long) { return nullptr; }
} // namespace kjit_testing

// A template that nothing instantiates.
#define KJIT_TEST(name, ...) template <class> __device__ void kjit_body_##name()
#define KJIT_EXPECT(...) ((void)(false && bool(__VA_ARGS__)))
#define KJIT_EXPECT_EQ(...) (false ? ::kjit_testing::ignore(__VA_ARGS__) : (void)0)
#define KJIT_EXPECT_NEAR(...) KJIT_EXPECT_EQ(__VA_ARGS__)
#define KJIT_BUFFER(type, count) ::kjit_testing::no_buffer<type>(count)
#define KJIT_LAUNCH(kernel, ...) ::kjit_testing::ignore(__VA_ARGS__), ::kjit_testing::ignore

#endif
#endif
