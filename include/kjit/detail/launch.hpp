/// The typed launch for C++11 and later. Nothing in kjit_detail is part of the API.
#ifndef KJIT_DETAIL_LAUNCH_HPP
#define KJIT_DETAIL_LAUNCH_HPP

extern "C++" {
namespace kjit_detail {

// These take a temporary, which lives until the launch's full expression ends.
template <class T> const T *address_of(const T &value) {
    return __builtin_addressof(value);
}

template <class T> kjit_arg raw(const T &value) {
    static_assert(!std::is_array<T>::value, "KJIT_RAW takes a value, not an array");
    return {address_of(value), {KJIT_KIND_RAW, 0, 0, sizeof value, 0}};
}

inline kjit_arg arg_of(const kjit_arg &marker) {
    return marker;
}

template <class T> kjit_arg arg_of(const T &value) {
    // Not is_trivially_copyable: older CUDA headers give __half2 and the like a copy constructor.
    static_assert(std::is_trivially_destructible<T>::value, "a kernel's argument is copied as bytes");
    kjit_arg arg{address_of(value), type_with_layout<T>()};
    if (same<T, decltype(NULL)>::value) arg.type.flags = KJIT_TYPE_NULL;
    return arg;
}

// The arguments come by value, so that arrays decay and bit-fields work.
template <class... Args>
kjit_status launch(kjit_module *module, const char *name, const kjit_config *config, Args... args) {
    const kjit_arg list[] = {kjit_detail::arg_of(args)..., kjit_arg{}};
    return kjit_launch_args(module, name, config, list, sizeof...(args));
}

template <class... Args> kjit_status launch(kjit_kernel *kernel, const kjit_config *config, Args... args) {
    const kjit_arg list[] = {kjit_detail::arg_of(args)..., kjit_arg{}};
    return kjit_launch_kernel_args(kernel, config, list, sizeof...(args));
}

} // namespace kjit_detail
}

// Designated initializers are C++20's. Before that, gcc and clang take them as an extension.
#if __cplusplus >= 201402L
#define KJIT_CONFIG_(...) (kjit_detail::address_of(__extension__ kjit_config{__VA_ARGS__}))
#else
// clang-format off
#define KJIT_CONFIG_(...) (kjit_detail::address_of(__extension__({          \
    _Pragma("GCC diagnostic push")                                          \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")      \
    const kjit_config kjit_config_ = {__VA_ARGS__};                         \
    _Pragma("GCC diagnostic pop")                                           \
    kjit_config_;                                                           \
})))
// clang-format on
#endif
#define KJIT_RAW_(x) (kjit_detail::raw(x))
#define KJIT_EMPTY_ (kjit_arg{"", {KJIT_KIND_EMPTY, 0, 0, 1, 0}})
#define KJIT_LAUNCH_(...) kjit_detail::launch(__VA_ARGS__)
#define KJIT_LAUNCH_KERNEL_(...) kjit_detail::launch(__VA_ARGS__)

#endif
