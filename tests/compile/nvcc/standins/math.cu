// Each function of <cmath>, with and without std::, over the mixes of argument types.
#include <cmath>
#include "record.cuh"

// As the prelude has it under `auto`.
#ifdef __CUDACC_RTC__
__KJIT_REFUSE_POW
#endif

enum Plain { THREE = 3 };
ID(Plain, 15)

// Each place has its own values, so that swapped or narrowed arguments show.
template <class T> __device__ T argument(int place, int zero) { return T((place ? 7.3 - place : 1.7) + zero); }
template <> __device__ float argument(int place, int zero) { return (place ? 2.6f : 0.7f) + zero; }
template <> __device__ unsigned long argument(int place, int zero) { return (place ? 5 : 16777217) + zero; }
template <> __device__ Plain argument(int, int zero) { return Plain(3 + zero); }

struct Call { Record *&o; int line, zero; };

template <class F, class... T> __device__ constexpr auto takes(F *f, T... a) -> decltype((*f)(a...), true) { return true; }
template <class F, class... T> __device__ constexpr bool takes(const void *, T...) { return false; }

template <class... T, class F> __device__ void call(Call at, F f) {
    long long arguments = 0;
    ((arguments = arguments * 1000 + Id<T>::value), ...);
    if constexpr (takes<F, T...>((F *)0, T()...)) {
        int place = 0;
        struct Runner { __device__ Runner(Call at, F f, long long arguments, T... a) {
            put(at.o, {at.line, arguments, Id<decltype(f(a...))>::value, bits(f(a...))});
        } };
        Runner{at, f, arguments, argument<T>(place++, at.zero)...};
    } else {
        put(at.o, {at.line, arguments, REFUSED, 0});
    }
}

// Calls `f` with `Given`, and then each mix of `more` arguments.
template <int more, class... Given, class F> __device__ void mix(Call at, F f) {
    if constexpr (!more) {
        call<Given...>(at, f);
    } else {
        mix<more - 1, Given..., int>(at, f), mix<more - 1, Given..., float>(at, f), mix<more - 1, Given..., double>(at, f);
        if constexpr (more + sizeof...(Given) < 3)
            mix<more - 1, Given..., char>(at, f), mix<more - 1, Given..., unsigned long>(at, f), mix<more - 1, Given..., Plain>(at, f);
    }
}

template <class F> __device__ __noinline__ void mixes(Call at, F f) {
    if constexpr (takes<F, double>((F *)0, 0.)) mix<1>(at, f);
    else if constexpr (takes<F, double, double>((F *)0, 0., 0.)) mix<2>(at, f);
    else if constexpr (takes<F, double, double, double>((F *)0, 0., 0., 0.)) mix<3>(at, f);
}

template <class F> __device__ void floats(Call at, F f) { call<float>(at, f), call<float, int>(at, f), call<float, float, float>(at, f); }

// libstdc++ has std::sqrtf and its like, which are C's own, only since version 14.
#ifdef __CUDACC_RTC__
namespace single = std;
#else
#define single
#endif

#define CALLER(caller, function) \
    struct caller { template <class... T> __device__ auto operator()(T... a) const -> decltype(function(a...)) { return function(a...); } }
#define CALLERS(name) CALLER(Global_##name, ::name); CALLER(Std_##name, std::name); CALLER(Float_##name, single::name##f)
#define MIXES(caller) mixes({o, __LINE__, zero}, caller())
#define FUNCTION(name) MIXES(Global_##name), MIXES(Std_##name), floats({o, __LINE__, zero}, Float_##name())

// For each __KJIT_USE( in cmath: CALLERS
CALLERS(pow);
CALLER(Global_abs, abs); CALLER(Std_abs, std::abs);
CALLER(Finite, std::isfinite); CALLER(Inf, std::isinf); CALLER(Nan, std::isnan); CALLER(Sign, std::signbit);

KERNEL {
    // For each __KJIT_USE( in cmath: FUNCTION
    FUNCTION(pow);
    MIXES(Global_abs), MIXES(Std_abs);
    MIXES(Finite), MIXES(Inf), MIXES(Nan), MIXES(Sign);
    const float specials[] = {0.f * zero, -0.f * zero, -1.5f + zero, INFINITY, -INFINITY, NAN, 1e-40f};
    for (float x : specials) {
        PUT(std::isfinite(x)), PUT(std::isinf(x)), PUT(std::isnan(x)), PUT(std::signbit(x));
        PUT(+isfinite(x)), PUT(+isinf(x)), PUT(+isnan(x)), PUT(+signbit(x));
        PUT(+isfinite(1. * x)), PUT(+isinf(1. * x)), PUT(+isnan(1. * x)), PUT(+signbit(1. * x));
    }
    PUT(+isfinite(zero)), PUT(+isinf(zero)), PUT(+isnan(zero)), PUT(+signbit(zero - 1));

    // Those that take a pointer.
    int whole;
    float x = 7.7f + zero, less;
    double part;
    PUT(std::frexp(x, &whole)), PUT(std::frexp(1. * x, &whole)), PUT(frexp(zero + 5, &whole)), PUT(single::frexpf(x, &whole));
    PUT(std::modf(x, &less)), PUT(std::modf(x, &part)), PUT(std::modf(zero + 5, &part)), PUT(single::modff(x, &less));
    PUT(std::remquo(x, 2.f, &whole)), PUT(std::remquo(1. * x, 2., &whole)), PUT(single::remquof(x, 2, &whole)), PUT(whole);
    TYPE(decltype(remquo(x, 3, &whole))), TYPE(decltype(std::remquo(1, 3.f, &whole))); // nvcc has these only for the host.
    PUT(single::powf(x, 3)), PUT(std::nan("")), PUT(std::nanf(""));
    TYPE(std::float_t), TYPE(std::double_t), TYPE(std::size_t);
    PUT(norm3d(1. + zero, 2., 3.));
}
