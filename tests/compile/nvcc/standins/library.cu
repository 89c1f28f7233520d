// The rest of the C++ headers, over several types of element. Some are empty for NVRTC, and only included.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <bitset>
#include <complex>
#include <cstddef>
#include <exception>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <iostream>
#include <iterator>
#include <memory>
#include <new>
#include <numeric>
#include <optional>
#include <ostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>
#include <version>
#include "record.cuh"

#undef PUT
#undef TYPE
#define PUT(...) (*o++ = {__LINE__, 0, Id<decltype(__VA_ARGS__)>::value, scaled(__VA_ARGS__)})
#define TYPE(...) (*o++ = {__LINE__, 0, Id<__VA_ARGS__>::value, 0})
template <class T> __device__ constexpr long long scaled(T x) { return T(0.5) != T(0) && T(0.5) != T(1) ? (long long)(x * 4096) : (long long)x; }

#define AT(...) PUT((__VA_ARGS__) - a.begin())
#define ALL a.begin(), a.end()
#define WRITES(...) { b.fill(2); auto out = b.begin(); PUT((__VA_ARGS__) - out); for (T x : b) PUT(x); }

template <class T> __device__ constexpr void containers(Record *&o, int zero) {
    using A = std::array<T, 6>;
    A a = {T(3.3 + zero), T(9), T(1), T(9), T(1), T(100.1)}, sorted = {T(1), T(1), T(3 + zero), T(4), T(4), T(8)}, b = {};
    TYPE(A), TYPE(std::array<T, 0>), TYPE(typename A::value_type), TYPE(typename A::pointer), TYPE(typename A::iterator);
    TYPE(typename A::reference), TYPE(typename A::const_pointer), TYPE(typename A::const_iterator);
    TYPE(typename A::const_reference), TYPE(typename A::size_type), TYPE(typename A::difference_type);
    PUT(a.front()), PUT(a.back()), PUT(a.max_size()), PUT(std::empty(a)), PUT(std::size(a)), PUT(*std::data(a));
    PUT(std::cend(a) - std::cbegin(a)), PUT(std::end(a) - std::begin(a)), PUT(std::get<5>(a));
    PUT(std::tuple_size<A>::value), PUT(std::tuple_size_v<A>), TYPE(std::tuple_element_t<0, const A>);
    constexpr A x = {T(1), T(2)}, y = {T(1), T(3)};
    PUT(x.at(1) + 10 * (x == y) + 20 * (x != y));
    if constexpr (std::is_integral_v<T>) PUT((x < y) + 2 * (x > y) + 4 * (x <= y) + 8 * (x >= y));
    PUT(std::equal(x.begin(), x.begin() + 1, y.begin(), y.begin() + 1));
    TYPE(typename std::tuple_element<1, A>::type), PUT(*std::addressof(a[1])), PUT(*std::launder(&a[1]));

    auto small = [](T x) { return x < 4; };
    PUT(std::min(a[0], a[1])), PUT(std::max(a[0], a[1], std::greater<>())), PUT(std::min({a[1], a[0]})), PUT(std::max(std::initializer_list<T>{a[1], a[5]}));
    PUT(std::clamp(a[1], a[2], a[0]));
    AT(std::min_element(ALL)), AT(std::max_element(ALL)), AT(std::find(ALL, 1)), AT(std::find_if(ALL, small)), AT(std::find_if_not(ALL, small));
    PUT(std::all_of(ALL, small)), PUT(std::any_of(ALL, small)), PUT(std::none_of(ALL, small)), PUT(std::count(ALL, 9)), PUT(std::count_if(ALL, small));
    PUT(std::equal(ALL, sorted.begin(), std::equal_to<>())), PUT(std::is_sorted(ALL));
    PUT(std::lexicographical_compare(ALL, sorted.begin(), sorted.end(), std::less<>()));
    PUT(*std::lower_bound(sorted.begin(), sorted.end(), 3.5)), PUT(*std::upper_bound(sorted.begin(), sorted.end(), 4));
    PUT(std::binary_search(sorted.begin(), sorted.end(), 2));
    std::for_each(ALL, [&](T x) { PUT(x); });
    WRITES(std::copy(ALL, out));
    WRITES(std::copy_n(a.begin(), 2, out));
    WRITES(std::copy_backward(a.begin(), a.begin() + 2, out + 4));
    WRITES(std::iota(out, out + 6, 1), std::rotate(out, out + 2, out + 6));
    WRITES(std::merge(sorted.begin(), sorted.begin() + 3, sorted.begin() + 1, sorted.begin() + 4, out));
    WRITES(std::copy_if(ALL, out, small));
    WRITES(std::fill(out, out + 2, 7.5), std::fill_n(out + 3, 2, 5));
    WRITES(std::generate(out, out + 2, [] { return 8; }), std::replace(out, out + 4, 2, 3), out);
    WRITES(std::transform(ALL, out, small));
    WRITES(std::transform(ALL, sorted.begin(), out, std::plus<>()));
    WRITES(std::iota(out, out + 6, 1), std::reverse(out, out + 5), std::iter_swap(out, out + 5), std::swap(b[1], b[2]), out);
    WRITES(std::iota(out, out + 6, 1), std::swap_ranges(out, out + 2, out + 3));
    WRITES(std::partial_sum(sorted.begin(), sorted.end(), out));
    WRITES(std::inclusive_scan(sorted.begin(), sorted.end(), out));
    WRITES(std::exclusive_scan(sorted.begin(), sorted.end(), out, 1));
    PUT(std::accumulate(ALL, 0)), PUT(std::accumulate(ALL, 0.1f, std::multiplies<>())), PUT(std::inner_product(ALL, sorted.begin(), 0.5));
    PUT(std::inner_product(ALL, sorted.begin(), 0, std::minus<>(), std::plus<>()));

    auto it = a.begin();
    std::advance(it, 2), PUT(std::distance(std::prev(it), std::next(it, 2))), TYPE(typename std::iterator_traits<T *>::difference_type);
    auto [first, second] = std::make_pair(a[0], zero);
    TYPE(std::pair<char, T>), PUT(std::exchange(first, 4)), PUT(std::as_const(first)), PUT(std::move_if_noexcept(second));
    PUT(std::ref(first).get()), PUT(std::cref(first).get()), TYPE(std::reference_wrapper<T>);
    PUT(std::invoke(small, first)), PUT(std::not_fn(small)(first)), PUT(std::negate<T>()(first)), PUT(std::logical_not<>()(first));
}

template <class T, class U> __device__ constexpr void pairs(Record *&o, int zero) {
    const T x = T(zero - 100);
    const U y = U(zero + 7);
    PUT(std::plus<>()(x, y)), PUT(std::minus<>()(x, y)), PUT(std::multiplies<T>()(x, y)), PUT(std::divides<>()(x, y)), PUT(std::modulus<>()(x, y));
    PUT(std::bit_and<>()(x, y)), PUT(std::bit_or<>()(x, y)), PUT(std::bit_xor<>()(x, y)), PUT(std::bit_not<T>()(x));
    PUT(std::less<>()(x, y)), PUT(std::less_equal<>()(x, y)), PUT(std::greater<>()(x, y)), PUT(std::greater_equal<>()(x, y));
    PUT(std::equal_to<>()(x, y)), PUT(std::not_equal_to<>()(x, y)), PUT(std::logical_and<>()(x, y)), PUT(std::logical_or<>()(x, y));
    PUT(std::gcd(T(-1) < 0 ? T(-12) : T(12), U(18)));
}
template <class... T> __device__ constexpr void all_pairs(Record *&o, int zero) {
    ((pairs<T, short>(o, zero), pairs<T, unsigned>(o, zero), pairs<T, long>(o, zero)), ...);
}

template <class T> __device__ constexpr void bit_functions(Record *&o, int zero) {
    const T x = T(zero + 0x5b);
    PUT(std::bit_ceil(x)), PUT(std::bit_floor(x)), PUT(std::has_single_bit(x)), PUT(std::rotl(x, 3)), PUT(std::rotr(x, -11));
    PUT(std::countl_zero(T(6)) + 100 * std::countl_one(T(-6)) + 10000 * std::popcount(T(-6)));
    PUT(std::countr_zero(T(6)) + 100 * std::countr_one(T(7)));
}

#define PARTS(...) PUT(std::real(__VA_ARGS__)); PUT(std::imag(__VA_ARGS__))
template <class T> __device__ constexpr void complex_numbers(Record *&o) {
    using C = std::complex<T>;
    constexpr C z(15, -20), w(std::complex<short>(2, 3));
    constexpr T x = 3;
    TYPE(C), TYPE(typename C::value_type), PUT(z == w), PUT(z != w);
    PUT(std::norm(z));
    PARTS(z + w); PARTS(z - w); PARTS(z * w); PARTS(-std::conj(z));
    PARTS(z + x); PARTS(z - x); PARTS(z * x); PARTS(z / x); PARTS(x + z); PARTS(x * z);
    PARTS((((C(z) += w) *= w) -= z) /= x);
    PARTS(((C(z) += x) *= x) -= x);
}

__device__ constexpr void everything(Record *o, int zero) {
    containers<unsigned char>(o, zero), containers<int>(o, zero), containers<float>(o, zero);
    all_pairs<signed char, unsigned short, int, unsigned long>(o, zero);
    bit_functions<unsigned char>(o, zero), bit_functions<unsigned>(o, zero), bit_functions<unsigned long>(o, zero);
    PUT(std::lcm(4, -6L));
    PUT(std::lcm(short(-4), short(0)));
    // nvcc gets the arithmetic of complex<float> wrong while it compiles. The stand-in has one template for all.
    complex_numbers<int>(o), complex_numbers<long>(o), TYPE(std::complex<float>), TYPE(std::complex<double>);
    PUT(std::complex<double>(1.5 + zero, -2).imag()), PUT(std::real(std::complex<float>(1.5f + zero)));
    PUT(std::bit_cast<int>(1.5f + zero)), PUT(std::endian::native == std::endian::little);
    const std::byte b{(unsigned char)(zero + 0x5b)};
    PUT(std::to_integer<int>((~b | b << 2) ^ (b >> 1 & b))), TYPE(std::byte);
    PUT(std::make_index_sequence<3>::size()), PUT(std::index_sequence_for<int>::size()), PUT(std::index_sequence<4>::size());
    PUT(std::make_integer_sequence<char, 2>::size()), PUT(std::integer_sequence<int, 1>::size());
    TYPE(decltype(std::in_place)), TYPE(std::in_place_t), TYPE(decltype(std::piecewise_construct)), TYPE(std::piecewise_construct_t);
    PUT(__is_base_of(std::input_iterator_tag, std::forward_iterator_tag)), TYPE(std::output_iterator_tag);
    PUT(__is_base_of(std::bidirectional_iterator_tag, std::random_access_iterator_tag));

    // Thrust and CUB name these, and a kernel can do no more with them.
    TYPE(std::exception), TYPE(std::bad_alloc), TYPE(decltype(((std::exception *)0)->what()));
    PUT(__is_class(std::hash<int>) + __is_class(std::istream) + __is_class(std::ostream));
    PUT(__is_class(std::basic_istream<char>) + __is_class(std::basic_ostream<char>));
}

// In a kernel nvcc drops the calls that many of these make to the host. So its values are those that it computes
// while it compiles.
KERNEL {
#ifdef __CUDACC_RTC__
    everything(o, zero);
#else
    struct Table { Record records[2000]; };
    static constexpr Table table = [] { Table made{}; everything(made.records, 0); return made; }();
    for (Record record : table.records) *o++ = record;
#endif
}
