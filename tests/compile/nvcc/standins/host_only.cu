// What nvcc has only for the host, and so is held against the host's own results.
#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <cmath>
#include <complex>
#include <cstring>
#include <numeric>

#include "record.cuh"

#define NEAR(...) put(o, {__LINE__, 0, Id<decltype(__VA_ARGS__)>::value, llround(1e6 * (__VA_ARGS__))})
#define PARTS(...) NEAR((__VA_ARGS__).real()), NEAR((__VA_ARGS__).imag())
#define OF_Z(name) PARTS(std::name(z))
#define OF_CHAR(name) for (int c = zero; c < 128; c++) PUT(std::name(c) != 0)
#define OF_TWO(name) PUT(std::name(x, 2)), PUT(std::name(x, NAN)), PUT(std::name(2.f, x)), \
    PUT(std::name(zero - 1, 1u)), PUT(std::name(zero + 16777217, 16777216.f)), PUT(std::name(zero + (1LL << 53), (1LL << 53) + 1))
#define WITH_ARRAY(...) do { int a[] = {5 + zero, 1, 4, 4, 9, 2, 6}; __VA_ARGS__; } while (0)
#define ALL(count) for (int i = 0; i < (count); i++) PUT(+a[i])

struct Odd { __device__ bool operator()(int x) const { return x % 2; } };

KERNEL {
    WITH_ARRAY(std::sort(a, a + 7); ALL(7));
    WITH_ARRAY(std::partial_sort(a, a + 3, a + 7); ALL(3));
    WITH_ARRAY(std::nth_element(a, a + 4, a + 7); PUT(+a[4]));
    WITH_ARRAY(int n = std::unique(a, a + 7) - a; ALL(n));
    WITH_ARRAY(int n = std::remove_if(a, a + 7, Odd()) - a; ALL(n));
    WITH_ARRAY(int n = std::partition(a, a + 7, Odd()) - a; std::sort(a, a + n); ALL(n));
    WITH_ARRAY(std::make_heap(a, a + 6); std::push_heap(a, a + 7); for (int n = 7; n; n--) std::pop_heap(a, a + n); ALL(7));
    WITH_ARRAY(PUT(std::reduce(a, a + 7)); PUT(std::reduce(a, a + 7, .5)));

    OF_CHAR(isdigit); OF_CHAR(islower); OF_CHAR(isupper); OF_CHAR(isalpha); OF_CHAR(isalnum); OF_CHAR(isspace);
    for (int c = zero; c < 128; c++) PUT(std::tolower(c)), PUT(std::toupper(c));

    char text[8] = "abcd";
    std::memmove(text + 1 + zero, text, 4);
    PUT(std::strlen(text)); PUT(std::memcmp(text, "aabcd", 5) == 0); PUT(std::memcmp(text, "ab", 2) < 0);
    PUT(__builtin_ctz(40 + zero)); PUT(__builtin_ctzll((1ull << 40) + zero));

    for (double x : {0., 1e-310, 1e-40, 2., -3., 1e300 * 1e300, (double)NAN}) {
        x += zero;
        PUT(std::fpclassify(x)); PUT(std::fpclassify((float)x)); PUT(std::isnormal(x)); PUT(std::isnormal((float)x));
        OF_TWO(isgreater); OF_TWO(isgreaterequal); OF_TWO(isless); OF_TWO(islessequal); OF_TWO(islessgreater); OF_TWO(isunordered);
    }
    for (float x : {0.f, 1.f, 2.f, NAN}) { // Before C++20.
        std::array<float, 2> a = {x + zero, 1}, b = {1, 2};
        PUT((a < b) + 2 * (a > b) + 4 * (a <= b) + 8 * (a >= b));
    }
    PUT(std::fpclassify(zero - 2147483647 - 1)); PUT(std::isnormal(zero - 2147483647 - 1));
    NEAR(std::hypot(1. + zero, 2., 3.));

    std::complex<double> z(.3 + zero, -.4), w(2, 1), quotient = z;
    std::complex<float> narrow(1 + zero);
    narrow += std::complex<double>(0x1.0000001p-24), PUT(narrow.real()); // Rounded once.
    narrow = z, PUT(narrow.imag()), PUT(narrow == 2.f), PUT(.3 != z);
    OF_Z(proj); OF_Z(acos); OF_Z(acosh); OF_Z(asin); OF_Z(asinh); OF_Z(atan); OF_Z(atanh); OF_Z(cos); OF_Z(cosh);
    OF_Z(exp); OF_Z(log); OF_Z(log10); OF_Z(sin); OF_Z(sinh); OF_Z(sqrt); OF_Z(tan); OF_Z(tanh);
    NEAR(std::abs(z)); NEAR(std::arg(z)); PARTS(std::polar(2., .5 + zero));
    PARTS(std::pow(z, w)); PARTS(std::pow(z, 1.5)); PARTS(std::pow(1.5, z)); PARTS(std::pow(z, 3));
    quotient /= w;
    PARTS(z / w); PARTS(2. / z); PARTS(2. - z); PARTS(+z); PARTS(quotient);

    TYPE(std::atomic<long>); TYPE(std::atomic_int); TYPE(std::atomic_uint);
    std::atomic<int> &count = *(std::atomic<int> *)&o[1000];
    count = 3;
    for (std::memory_order order : {std::memory_order_relaxed, std::memory_order_acquire, std::memory_order_release,
                                    std::memory_order_acq_rel, std::memory_order_seq_cst}) {
        int before = count.fetch_add(2, order);
        std::atomic_thread_fence(order);
        PUT(+before);
    }
    count = 0;
}
