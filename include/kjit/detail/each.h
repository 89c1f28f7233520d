/// Applies a macro to each of a launch's arguments. None of this is part of the API.
#ifndef KJIT_DETAIL_EACH_H
#define KJIT_DETAIL_EACH_H

// Both take the config and then the arguments, since C11 has no empty `...`.
#define KJIT_COUNT_(...)                                                                                    \
    KJIT_PICK_(__VA_ARGS__, 64, 63, 62, 61, 60, 59, 58, 57, 56, 55, 54, 53, 52, 51, 50, 49, 48, 47, 46, 45, \
               44, 43, 42, 41, 40, 39, 38, 37, 36, 35, 34, 33, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22,  \
               21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define KJIT_PICK_(config, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18,  \
                   a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, a33, a34, a35, a36, \
                   a37, a38, a39, a40, a41, a42, a43, a44, a45, a46, a47, a48, a49, a50, a51, a52, a53, a54, \
                   a55, a56, a57, a58, a59, a60, a61, a62, a63, a64, n, ...)                                 \
    n

// Gives f(n, x) for each argument x, where n counts down to 1.
#define KJIT_EACH_(f, count, ...) KJIT_EACH_OF_(f, count, __VA_ARGS__, ~)
#define KJIT_EACH_OF_(f, count, config, ...) KJIT_EACH_##count##_(f, __VA_ARGS__)
#define KJIT_EACH_0_(f, ...)
#define KJIT_EACH_1_(f, x, ...) f(1, x) KJIT_EACH_0_(f, __VA_ARGS__)
#define KJIT_EACH_2_(f, x, ...) f(2, x) KJIT_EACH_1_(f, __VA_ARGS__)
#define KJIT_EACH_3_(f, x, ...) f(3, x) KJIT_EACH_2_(f, __VA_ARGS__)
#define KJIT_EACH_4_(f, x, ...) f(4, x) KJIT_EACH_3_(f, __VA_ARGS__)
#define KJIT_EACH_5_(f, x, ...) f(5, x) KJIT_EACH_4_(f, __VA_ARGS__)
#define KJIT_EACH_6_(f, x, ...) f(6, x) KJIT_EACH_5_(f, __VA_ARGS__)
#define KJIT_EACH_7_(f, x, ...) f(7, x) KJIT_EACH_6_(f, __VA_ARGS__)
#define KJIT_EACH_8_(f, x, ...) f(8, x) KJIT_EACH_7_(f, __VA_ARGS__)
#define KJIT_EACH_9_(f, x, ...) f(9, x) KJIT_EACH_8_(f, __VA_ARGS__)
#define KJIT_EACH_10_(f, x, ...) f(10, x) KJIT_EACH_9_(f, __VA_ARGS__)
#define KJIT_EACH_11_(f, x, ...) f(11, x) KJIT_EACH_10_(f, __VA_ARGS__)
#define KJIT_EACH_12_(f, x, ...) f(12, x) KJIT_EACH_11_(f, __VA_ARGS__)
#define KJIT_EACH_13_(f, x, ...) f(13, x) KJIT_EACH_12_(f, __VA_ARGS__)
#define KJIT_EACH_14_(f, x, ...) f(14, x) KJIT_EACH_13_(f, __VA_ARGS__)
#define KJIT_EACH_15_(f, x, ...) f(15, x) KJIT_EACH_14_(f, __VA_ARGS__)
#define KJIT_EACH_16_(f, x, ...) f(16, x) KJIT_EACH_15_(f, __VA_ARGS__)
#define KJIT_EACH_17_(f, x, ...) f(17, x) KJIT_EACH_16_(f, __VA_ARGS__)
#define KJIT_EACH_18_(f, x, ...) f(18, x) KJIT_EACH_17_(f, __VA_ARGS__)
#define KJIT_EACH_19_(f, x, ...) f(19, x) KJIT_EACH_18_(f, __VA_ARGS__)
#define KJIT_EACH_20_(f, x, ...) f(20, x) KJIT_EACH_19_(f, __VA_ARGS__)
#define KJIT_EACH_21_(f, x, ...) f(21, x) KJIT_EACH_20_(f, __VA_ARGS__)
#define KJIT_EACH_22_(f, x, ...) f(22, x) KJIT_EACH_21_(f, __VA_ARGS__)
#define KJIT_EACH_23_(f, x, ...) f(23, x) KJIT_EACH_22_(f, __VA_ARGS__)
#define KJIT_EACH_24_(f, x, ...) f(24, x) KJIT_EACH_23_(f, __VA_ARGS__)
#define KJIT_EACH_25_(f, x, ...) f(25, x) KJIT_EACH_24_(f, __VA_ARGS__)
#define KJIT_EACH_26_(f, x, ...) f(26, x) KJIT_EACH_25_(f, __VA_ARGS__)
#define KJIT_EACH_27_(f, x, ...) f(27, x) KJIT_EACH_26_(f, __VA_ARGS__)
#define KJIT_EACH_28_(f, x, ...) f(28, x) KJIT_EACH_27_(f, __VA_ARGS__)
#define KJIT_EACH_29_(f, x, ...) f(29, x) KJIT_EACH_28_(f, __VA_ARGS__)
#define KJIT_EACH_30_(f, x, ...) f(30, x) KJIT_EACH_29_(f, __VA_ARGS__)
#define KJIT_EACH_31_(f, x, ...) f(31, x) KJIT_EACH_30_(f, __VA_ARGS__)
#define KJIT_EACH_32_(f, x, ...) f(32, x) KJIT_EACH_31_(f, __VA_ARGS__)
#define KJIT_EACH_33_(f, x, ...) f(33, x) KJIT_EACH_32_(f, __VA_ARGS__)
#define KJIT_EACH_34_(f, x, ...) f(34, x) KJIT_EACH_33_(f, __VA_ARGS__)
#define KJIT_EACH_35_(f, x, ...) f(35, x) KJIT_EACH_34_(f, __VA_ARGS__)
#define KJIT_EACH_36_(f, x, ...) f(36, x) KJIT_EACH_35_(f, __VA_ARGS__)
#define KJIT_EACH_37_(f, x, ...) f(37, x) KJIT_EACH_36_(f, __VA_ARGS__)
#define KJIT_EACH_38_(f, x, ...) f(38, x) KJIT_EACH_37_(f, __VA_ARGS__)
#define KJIT_EACH_39_(f, x, ...) f(39, x) KJIT_EACH_38_(f, __VA_ARGS__)
#define KJIT_EACH_40_(f, x, ...) f(40, x) KJIT_EACH_39_(f, __VA_ARGS__)
#define KJIT_EACH_41_(f, x, ...) f(41, x) KJIT_EACH_40_(f, __VA_ARGS__)
#define KJIT_EACH_42_(f, x, ...) f(42, x) KJIT_EACH_41_(f, __VA_ARGS__)
#define KJIT_EACH_43_(f, x, ...) f(43, x) KJIT_EACH_42_(f, __VA_ARGS__)
#define KJIT_EACH_44_(f, x, ...) f(44, x) KJIT_EACH_43_(f, __VA_ARGS__)
#define KJIT_EACH_45_(f, x, ...) f(45, x) KJIT_EACH_44_(f, __VA_ARGS__)
#define KJIT_EACH_46_(f, x, ...) f(46, x) KJIT_EACH_45_(f, __VA_ARGS__)
#define KJIT_EACH_47_(f, x, ...) f(47, x) KJIT_EACH_46_(f, __VA_ARGS__)
#define KJIT_EACH_48_(f, x, ...) f(48, x) KJIT_EACH_47_(f, __VA_ARGS__)
#define KJIT_EACH_49_(f, x, ...) f(49, x) KJIT_EACH_48_(f, __VA_ARGS__)
#define KJIT_EACH_50_(f, x, ...) f(50, x) KJIT_EACH_49_(f, __VA_ARGS__)
#define KJIT_EACH_51_(f, x, ...) f(51, x) KJIT_EACH_50_(f, __VA_ARGS__)
#define KJIT_EACH_52_(f, x, ...) f(52, x) KJIT_EACH_51_(f, __VA_ARGS__)
#define KJIT_EACH_53_(f, x, ...) f(53, x) KJIT_EACH_52_(f, __VA_ARGS__)
#define KJIT_EACH_54_(f, x, ...) f(54, x) KJIT_EACH_53_(f, __VA_ARGS__)
#define KJIT_EACH_55_(f, x, ...) f(55, x) KJIT_EACH_54_(f, __VA_ARGS__)
#define KJIT_EACH_56_(f, x, ...) f(56, x) KJIT_EACH_55_(f, __VA_ARGS__)
#define KJIT_EACH_57_(f, x, ...) f(57, x) KJIT_EACH_56_(f, __VA_ARGS__)
#define KJIT_EACH_58_(f, x, ...) f(58, x) KJIT_EACH_57_(f, __VA_ARGS__)
#define KJIT_EACH_59_(f, x, ...) f(59, x) KJIT_EACH_58_(f, __VA_ARGS__)
#define KJIT_EACH_60_(f, x, ...) f(60, x) KJIT_EACH_59_(f, __VA_ARGS__)
#define KJIT_EACH_61_(f, x, ...) f(61, x) KJIT_EACH_60_(f, __VA_ARGS__)
#define KJIT_EACH_62_(f, x, ...) f(62, x) KJIT_EACH_61_(f, __VA_ARGS__)
#define KJIT_EACH_63_(f, x, ...) f(63, x) KJIT_EACH_62_(f, __VA_ARGS__)
#define KJIT_EACH_64_(f, x, ...) f(64, x) KJIT_EACH_63_(f, __VA_ARGS__)

#endif
