#include <cstdint>
#include <cuda/std/cstdint>
#include <cuda/std/limits>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <complex>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <memory>
#include <new>
#include <numeric>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "expect.h"

struct Fixed { int raw; };
namespace std {
template <> class numeric_limits<Fixed> {
  public:
    static constexpr int digits = 16;
};
}

HAS_TYPE(long, cuda::std::int64_t());
HAS_TYPE(unsigned long, std::make_unsigned_t<std::int64_t>());
static_assert(std::is_same_v<std::tuple_element_t<1, std::pair<int, char>>, char>);
static_assert(std::tuple_size<std::array<int, 3>>::value == 3 && std::numeric_limits<Fixed>::digits == 16);

template <class T> __device__ std::enable_if_t<std::is_signed<T>::value, T> twice(T x) { return x + x; }
template <size_t... I> __device__ int sum(std::index_sequence<I...>) { return (I + ...); }

namespace opened {
using namespace std;
__device__ float mix(float x, int n) {
    complex<float> a(x, 0), b(0, x);
    swap(a, b);
    return sqrt(x) + imag(a) + max(n, 2) + min(x, 1.f) + pow(x, 0.f);
}
}

ANSWER {
    EXPECT(twice(one) == 2 && sum(std::make_index_sequence<4>()) == 6 && opened::mix(4.f * one, one) == 10);
    EXPECT(std::numeric_limits<float>::max() * one == 3.402823466e+38f && std::numeric_limits<int64_t>::min() < 0);
    EXPECT(std::min(one, 2) == 1 && std::max({zero, 5, one}) == 5 && std::clamp(9 * one, 0, 7) == 7);
    EXPECT(std::gcd(12 * one, -18) == 6 && std::lcm(4 * one, 6) == 12);

    std::array<int, 7> a = {5, one, 4, 4, 9, zero, 2};
    EXPECT(*std::max_element(a.begin(), a.end()) == 9 && std::count(a.begin(), a.end(), 4) == 2);
    EXPECT(std::accumulate(a.begin(), a.end(), 0) == 25 && !std::is_sorted(a.begin(), a.end()));
    a = {zero, one, 2, 4, 4, 5, 9};
    EXPECT((a == std::array<int, 7>{0, 1, 2, 4, 4, 5, 9}) && std::binary_search(a.begin(), a.end(), 5));
    EXPECT(std::lower_bound(a.begin(), a.end(), 4) == &a[3] && std::upper_bound(a.begin(), a.end(), 4) == &a[5]);
    EXPECT(std::all_of(a.begin(), a.end(), [](int x) { return x < 10; }));

    int raw[4], other[4];
    std::iota(std::begin(raw), std::end(raw), one);
    std::rotate(raw, raw + one, raw + std::size(raw));
    std::partial_sum(raw, raw + 4, other);
    EXPECT(raw[3] == 1 && other[2] == 9 && std::inner_product(raw, raw + 4, raw, 0) == 30);
    std::transform(raw, raw + 4, other, std::negate<>());
    std::reverse(other, other + 4);
    EXPECT(other[0] == -1 && *std::find(other, other + 4, -3) == -3);

    auto [whole, part] = std::make_pair(3 * one, .5f);
    std::pair<int, float> pair{whole, part};
    EXPECT(std::get<0>(pair) == 3 && std::exchange(whole, 4) == 3 && std::popcount(7u * one) == 3);
    EXPECT(std::bit_cast<unsigned>(1.f * one) == 0x3f800000);

    std::complex<double> z(3 * one, 4);
    EXPECT(std::norm(z) == 25 && z * std::conj(z) == std::complex<double>(25));
    return 42;
}
