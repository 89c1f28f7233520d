// Each trait of <type_traits> and member of numeric_limits, over many types.
#include <limits>
#include <type_traits>
#include "record.cuh"

struct Empty final {};
struct Base { __device__ virtual ~Base(); };
struct Derived : Base { __device__ Derived(int); Derived(const Derived &) = delete; };
union Either { int i; char c; };
enum class Small : char {};

template <class... T> struct List {};

using Integers = List<char, signed char, unsigned char, short, unsigned short, int, unsigned, long, unsigned long, long long, unsigned long long>;
using Types = List<bool, char, const int, volatile unsigned long, float, int *, int &, int &&, int[2], Empty, Base, Derived, Either, Small, decltype(nullptr), int Base::*>;
using Numbers = List<bool, char, unsigned char, short, int, unsigned, long, unsigned long long, float, double>;
using Few = List<int, const double &, Base, Derived &>;

// The traits that take something else than any one or two types are compared by hand.
#define BY_HAND "conditional enable_if extent conjunction disjunction negation make_signed make_unsigned underlying_type is_invocable_r is_nothrow_default_constructible "
__device__ constexpr bool by_hand(const char *name) {
    for (const char *list = BY_HAND, *at = name; *list; list++) {
        if (*list == ' ' && !*at) return true;
        at = *list == ' ' ? name : *at == *list ? at + 1 : "?";
    }
    return false;
}

// `Trait` gives a record, and refuses as many types as its trait does not take.
template <class Trait, class... Given, class... T> __device__ void over(Record *&o, List<T...>) {
    (put(o, Trait::template of<Given..., T>()), ...);
}
template <bool skip, class Trait, class... T> __device__ __noinline__ void over_all(Record *&o, List<T...> few) {
    if constexpr (!skip) over<Trait>(o, Types()), (over<Trait, T>(o, few), ...);
}
#define TRAIT(name, member, ...)                                                                      \
    struct name {                                                                                     \
        template <class... T> static __device__ Record of() {                                         \
            if constexpr (requires { member; }) return {__LINE__, (Id<T>::value + ...), __VA_ARGS__}; \
            else return {__LINE__, (Id<T>::value + ...), REFUSED, 0};                                 \
        }                                                                                             \
    }
#define VALUE_TRAIT(name) \
    TRAIT(name, std::name<T...>::value, Id<decltype(std::name<T...>::value)>::value, std::name<T...>::value + 100 * std::name##_v<T...>)
#define TYPE_TRAIT(name) TRAIT(name, typename std::name<T...>::type, Id<typename std::name<T...>::type>::value, 0)
#define RUN(name) over_all<by_hand(#name), name>(o, Few())
#define LIMIT(name)                                                                                      \
    template <class T> __device__ void limit_##name(Record *&o) {                                        \
        if constexpr (requires { std::numeric_limits<T>::name(); }) PUT(std::numeric_limits<T>::name()); \
        else PUT(std::numeric_limits<T>::name);                                                          \
    }                                                                                                    \
    template <class... T> __device__ void limits_##name(Record *&o, List<T...>) { (limit_##name<T>(o), ...); }
#define RUN_LIMIT(name) limits_##name(o, Numbers())

template <class... T> __device__ void signs(Record *&o, List<T...>) {
    ((TYPE(std::make_signed_t<T>), TYPE(std::make_unsigned_t<const T>)), ...);
}

// For each __KJIT_V( in type_traits: VALUE_TRAIT
// For each __KJIT_T( in type_traits: TYPE_TRAIT
// For each _Base:: in limits: LIMIT

KERNEL {
    // For each __KJIT_V( in type_traits: RUN
    // For each __KJIT_T( in type_traits: RUN
    // For each _Base:: in limits: RUN_LIMIT
    PUT(std::float_round_style(std::round_to_nearest) + 0);
    signs(o, Integers());
    TYPE(std::conditional_t<true, int, char>), TYPE(std::enable_if_t<true>), TYPE(std::underlying_type_t<Small>);
    TYPE(std::void_t<int>), TYPE(decltype(std::declval<int>()));
    PUT(std::extent_v<int[2][3], 1>), PUT(std::is_invocable_r_v<long, int()>), PUT(std::is_constant_evaluated());
    PUT(std::conjunction_v<std::true_type, std::false_type>), PUT(std::disjunction_v<std::bool_constant<true>>);
    PUT(std::negation_v<std::integral_constant<int, 2>>), PUT(std::is_nothrow_default_constructible_v<Empty>), PUT(std::is_nothrow_default_constructible_v<Derived>);
}
