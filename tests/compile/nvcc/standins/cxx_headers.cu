// What the C++ headers give a kernel, as numbers that nvcc and kjit must agree on. Those whose types differ are
// only included here: naming such a type sends a source to nvcc.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <bitset>
#include <complex>
#include <concepts>
#include <exception>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <iostream>
#include <iterator>
#include <limits>
#include <memory>
#include <new>
#include <numbers>
#include <numeric>
#include <optional>
#include <ostream>
#include <ratio>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>
#include <version>

#define PUT(...) *o++ = (long long)(__VA_ARGS__)
#define BITS(...) PUT(__double_as_longlong(__VA_ARGS__))
#define TYPE(...) PUT(sizeof(__VA_ARGS__) * 1000 + alignof(__VA_ARGS__))

template <class T> __device__ void put_limits(long long *&o) {
    using L = std::numeric_limits<T>;
    BITS(L::min()), BITS(L::max()), BITS(L::lowest()), BITS(L::epsilon()), BITS(L::infinity()), BITS(L::denorm_min());
    PUT(L::digits), PUT(L::digits10), PUT(L::max_digits10), PUT(L::is_signed), PUT(L::is_modulo), PUT(L::is_iec559);
}

template <class T> __device__ void put_traits(long long *&o) {
    PUT(std::is_integral_v<T> + 2 * std::is_floating_point_v<T> + 4 * std::is_signed_v<T> + 8 * std::is_class_v<T> +
        16 * std::is_standard_layout_v<T> + 32 * std::is_empty_v<T> + 64 * std::is_convertible_v<int, T>);
    TYPE(T);
}

struct Mixed { char tag; std::pair<char, double> both; std::array<short, 3> three; std::complex<double> z; };

extern "C" __global__ void k(long long *o) {
    const int zero = (int)*o;
    put_limits<char>(o), put_limits<unsigned short>(o), put_limits<int>(o), put_limits<unsigned long>(o);
    put_limits<float>(o), put_limits<double>(o);
    put_traits<bool>(o), put_traits<wchar_t>(o), put_traits<float2>(o), put_traits<std::byte>(o), put_traits<Mixed>(o);
    put_traits<std::complex<float>>(o), put_traits<std::array<double, 0>>(o), put_traits<std::plus<int>>(o);
    put_traits<std::initializer_list<int>>(o), put_traits<std::reference_wrapper<int>>(o), put_traits<std::true_type>(o);
    put_traits<std::common_type_t<short, unsigned>>(o), put_traits<std::make_unsigned_t<long>>(o);
    TYPE(std::atomic<int>), TYPE(std::atomic<double>), TYPE(std::move_iterator<int *>), TYPE(std::exception);
    PUT(offsetof(Mixed, three)), PUT(offsetof(Mixed, z));
    PUT(std::ratio_add<std::milli, std::ratio<1, 3>>::den);
    constexpr long gcd = std::gcd(-12, 18u), lcm = std::lcm(4, -6); // At run time, nvcc drops a call in these.
    PUT(gcd), PUT(lcm), PUT(sizeof(std::gcd(1, 1L)));

    std::array<int, 6> a = {3 + zero, 9, 1, 9, 1, 4};
    auto [first, second] = std::make_pair(a[0], a[1]);
    std::complex<float> z(1.5f + zero, -2);
    BITS(z.real()), BITS(std::imag(z)), PUT(z == 1.5f), PUT(first - second), PUT(std::get<5>(a));
    PUT(std::min({a[1], a[0], a[5]})), PUT(std::clamp(a[1], 0, 5)), BITS(std::max(0.f * zero, -0.f));
    PUT(std::max_element(a.begin(), a.end()) - a.begin()), PUT(std::min_element(a.begin(), a.end()) - a.begin());
    PUT(std::minmax_element(a.begin(), a.end()).second - a.begin()), PUT(std::distance(a.begin(), std::next(a.begin(), 2)));
    PUT(std::less<>()(-1, a[0])), PUT(std::modulus<int>()(-a[1], 4));
#if __cplusplus >= 202002L
    std::span<int> all(a.data(), a.size());
    TYPE(std::span<int>), TYPE(std::span<int, 6>), PUT(all.subspan(2).size()), PUT(std::integral<char>);
    BITS(std::numbers::pi), BITS(std::numbers::sqrt2_v<float>), PUT(std::bit_cast<int>(1.5f + zero));
    PUT(std::rotl(0x80000001u + zero, 1)), PUT(std::has_single_bit(8u));
    BITS(std::accumulate(a.begin(), a.end(), 0.1f)), PUT(std::inner_product(a.begin(), a.end(), a.begin(), 0));
    PUT(std::count(a.begin(), a.end(), 9)), PUT(std::find(a.begin(), a.end(), 1) - a.begin());
    PUT(std::lower_bound(a.begin() + 4, a.end(), 2) - a.begin()), PUT(std::is_sorted(a.begin(), a.end()));
    std::reverse(a.begin(), a.end());
    std::exclusive_scan(a.begin(), a.end(), a.begin(), 1);
    for (int x : a) PUT(x);
#endif
}
