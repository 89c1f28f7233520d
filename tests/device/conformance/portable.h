// Plain C that is compiled both for the host and for the device, so the host's compiler knows the answers.
#ifndef KJIT_TESTS_PORTABLE_H
#define KJIT_TESTS_PORTABLE_H

#ifdef __CUDACC__
#define PORTABLE static __device__ __noinline__
#else
#define PORTABLE static
#endif

PORTABLE unsigned loops(unsigned x) {
    unsigned steps = 0;
    for (unsigned n = x % 97 + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    for (unsigned a = 0; a < x % 7; a++)
        for (unsigned b = 0; b < 9; b++) {
            if ((x >> b & 3) == 0) continue;
            if (a * b > 20) goto done;
            if (b > (x >> 8 & 7)) break;
            steps = steps * 3 + a + b;
        }
    steps ^= 0x5555;
done:
    return steps;
}

// A loop with two ways in, which has no structured form.
PORTABLE unsigned tangle(unsigned x) {
    unsigned left = x >> 28;
    if (x & 1) goto odd;
even:
    x = x * 5 + 1;
    if (left-- == 0) return x;
odd:
    x ^= x >> 3;
    if (left-- == 0) return ~x;
    if (x & 4) goto even;
    goto odd;
}

PORTABLE unsigned dense_switch(unsigned x) {
    for (int round = 0; round < 4; round++) switch (x >> 9 & 15) {
        case 0: x += 0x1234567; break;
        case 1: x *= 77; break;
        case 2: x ^= x << 7; break;
        case 3: x = x / 3 + 0x999; break;
        case 4: return x;
        case 5: x = ~x; // fall through
        case 6: x -= x >> 5; break;
        case 7: x = x << 11 | x >> 21; break;
        case 8: x %= 1000003; break;
        case 9: x *= x | 1; break;
        case 10: x = loops(x) << 7; break;
        case 12: x |= 0xa00; break;
        case 13: x &= 0xfff0f7ff; break;
        default: x = 0 - x;
        }
    return x;
}

PORTABLE unsigned fibonacci(unsigned n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

// Each level keeps an array in its own frame, which the next one reads.
PORTABLE unsigned descend(const unsigned *above, unsigned depth) {
    unsigned own[3] = {above[1] + depth, above[2] * 3, above[0] ^ above[depth % 3]};
    return (depth ? descend(own, depth - 1) : 0) * 7 + own[above[0] % 3];
}

PORTABLE unsigned recursion(unsigned x) {
    unsigned first[3] = {x, x >> 3, x >> 7};
    return fibonacci(x % 8) + descend(first, x >> 8 & 3);
}

PORTABLE unsigned function_pointers(unsigned x) {
    unsigned (*const table[])(unsigned) = {loops, tangle, dense_switch};
    return table[x % 3](table[(x >> 8) % 3](x));
}

struct mixed {
    signed char small;
    double real;
    unsigned short shorts[5];
    long long large;
};

PORTABLE struct mixed changed(struct mixed value, signed char by, short times, float scale) {
    value.small = (signed char)(value.small / 2 + by / 2);
    value.real *= scale;
    value.shorts[(unsigned char)by % 5] = (unsigned short)times;
    value.large *= times;
    return value;
}

PORTABLE unsigned struct_arguments(unsigned x) {
    struct mixed before = {(signed char)x, (double)x, {1, 2, 3, 4, (unsigned short)x}, -(long long)x};
    struct mixed after = changed(before, (signed char)(x >> 8), (short)(x >> 16), 0.25f);
    return (unsigned)after.small + (unsigned)after.real + after.shorts[x % 5] + before.shorts[x % 5] +
           (unsigned)(after.large >> 13);
}

PORTABLE unsigned narrow_integers(unsigned x) {
    struct {
        signed int low : 5;
        unsigned middle : 11;
    } fields = {(int)(x % 32) - 16, x >> 21};
    signed char tiny = (signed char)x;
    short half = (short)(x >> 9);
    return (unsigned)(half / (tiny | 1) + half % 7 + (tiny >> 2) + fields.low * fields.middle +
                      (tiny < (unsigned char)half));
}

PORTABLE unsigned wide_integers(unsigned x) {
    unsigned long long a = x * 0x9e3779b97f4a7c15ULL, b = (a >> x % 60) | 1;
    unsigned __int128 product = (unsigned __int128)a * b + ((unsigned __int128)x << 70);
    long long quotient = (long long)a / (long long)(b >> 1 | 2) + (long long)a % 1000;
    return (unsigned)(product >> x % 97) + (unsigned)(product / (b + 2) % 65521) + (unsigned)quotient;
}

PORTABLE unsigned local_arrays(unsigned x) {
    unsigned char sorted[12];
    for (int n = 0; n < 12; n++, x = x * 1664525 + 1013904223) {
        int at = n;
        for (; at > 0 && sorted[at - 1] > x >> 24; at--) sorted[at] = sorted[at - 1];
        sorted[at] = (unsigned char)(x >> 24);
    }
    return sorted[x % 12] << 16 | sorted[0] << 8 | sorted[11];
}

// No product feeds a sum, so it does not matter whether a compiler would fuse the two.
PORTABLE unsigned floating_point(unsigned x) {
    float a = (float)x / 977.0f, b = (float)(int)(x << 7) / (a + 1.5f);
    double c = (a - (double)b) / 3.0;
    return (unsigned)a ^ (unsigned)(long long)(c * 4096) ^ (b < a ? (unsigned)(int)(float)(c / 64) : 5);
}

#endif
