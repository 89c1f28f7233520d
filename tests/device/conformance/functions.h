// The math library's functions. Both the host and the kernels read this.
#ifndef KJIT_TESTS_FUNCTIONS_H
#define KJIT_TESTS_FUNCTIONS_H

// X(call, true value, least x, greatest x, error in float, error in double). y is in [0.25, 8].
// The errors are in units of the last place, from the CUDA programming guide. F(name) is the function
// for the type at hand.
#define MATH_FUNCTIONS(X)                                    \
    X(F(sqrt)(x), sqrtl(x), 0, 1e6, 0, 0)                    \
    X(F(rsqrt)(x), 1 / sqrtl(x), 0, 1e6, 2, 1)               \
    X(F(cbrt)(x), cbrtl(x), -1e6, 1e6, 1, 1)                 \
    X(F(rcbrt)(x), 1 / cbrtl(x), -1e6, 1e6, 1, 1)            \
    X(F(hypot)(x, y), hypotl(x, y), -100, 100, 3, 2)         \
    X(F(exp)(x), expl(x), -110, 95, 2, 1)                    \
    X(F(exp2)(x), exp2l(x), -160, 135, 2, 1)                 \
    X(F(exp10)(x), powl(10, x), -30, 30, 2, 1)               \
    X(F(expm1)(x), expm1l(x), -5, 5, 1, 1)                   \
    X(F(log)(x), logl(x), -1, 100, 1, 1)                     \
    X(F(log2)(x), log2l(x), 0, 100, 1, 1)                    \
    X(F(log10)(x), log10l(x), 0, 100, 2, 1)                  \
    X(F(log1p)(x), log1pl(x), -1, 3, 1, 1)                   \
    X(F(pow)(x, y), powl(x, y), -1, 50, 4, 2)                \
    X(F(sin)(x), sinl(x), -10, 10, 2, 2)                     \
    X(F(cos)(x), cosl(x), -1e15, 1e15, 2, 2)                 \
    X(F(tan)(x), tanl(x), -2e5, 2e5, 4, 2)                   \
    X(F(sinpi)(x), sinl(M_PIl *x), -0.5, 0.5, 1, 2)          \
    X(F(asin)(x), asinl(x), -1.1, 1.1, 2, 2)                 \
    X(F(acos)(x), acosl(x), -1, 1, 2, 2)                     \
    X(F(atan)(x), atanl(x), -20, 20, 2, 2)                   \
    X(F(atan2)(y, x), atan2l(y, x), -20, 20, 3, 2)           \
    X(F(sinh)(x), sinhl(x), -10, 10, 3, 2)                   \
    X(F(cosh)(x), coshl(x), -10, 10, 2, 1)                   \
    X(F(tanh)(x), tanhl(x), -5, 5, 2, 1)                     \
    X(F(asinh)(x), asinhl(x), -20, 20, 3, 3)                 \
    X(F(acosh)(x), acoshl(x), 0.5, 20, 4, 3)                 \
    X(F(atanh)(x), atanhl(x), -1, 1, 3, 2)                   \
    X(F(erf)(x), erfl(x), -4, 4, 2, 2)                       \
    X(F(erfc)(x), erfcl(x), -3, 9, 4, 5)                     \
    X(F(normcdf)(x), erfcl(-x / sqrtl(2)) / 2, -5, 5, 5, 5)  \
    X(F(lgamma)(x), lgammal(x), 0, 40, 6, 4)                 \
    X(F(tgamma)(x), tgammal(x), 0, 30, 5, 10)                \
    X(F(fmod)(x, y), fmodl(x, y), -1e9, 1e9, 0, 0)           \
    X(F(remainder)(x, y), remainderl(x, y), -1e4, 1e4, 0, 0) \
    X(F(fdim)(x, y), fdiml(x, y), 0, 9, 0, 0)                \
    X(F(fma)(x, y, -x), fmal(x, y, -x), -9, 9, 0, 0)         \
    X(F(fmin)(x, y), fminl(x, y), -9, 9, 0, 0)               \
    X(F(floor)(x), floorl(x), -9, 9, 0, 0)                   \
    X(F(ceil)(x), ceill(x), -9, 9, 0, 0)                     \
    X(F(trunc)(x), truncl(x), -9, 9, 0, 0)                   \
    X(F(round)(x), roundl(x), -9, 9, 0, 0)                   \
    X(F(rint)(x), rintl(x), -9, 9, 0, 0)                     \
    X(F(logb)(x), logbl(x), -1e6, 1e6, 0, 0)                 \
    X(F(ldexp)(x, -(int)(y * 18)), ldexpl(x, -(int)(y * 18)), -9, 9, 0, 0)

#endif
