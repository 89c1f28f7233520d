// Lists the groups, and picks a recipe's options by them. A stored module's options reach the host's
// compiler, so no pattern may fit one that names a file or a program.
#include "image/host_options.h"

#include "base/text.h"

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

const struct host_group kjit_host_groups[HOST_GROUP_COUNT] = {
    {"-fopenmp -fno-openmp -fopenacc -pthread", "_OPENMP _OPENACC _REENTRANT"},
    {"-O*", "__OPTIMIZE_* __NO_INLINE__"},
    {"-Ofast -ffast-math -fno-fast-math -ffinite-math-only -fno-finite-math-only -fmath-errno "
     "-fno-math-errno "
     "-funsafe-math-* -fno-unsafe-math-* -fno-trapping-math -fassociative-math -freciprocal-math "
     "-fno-signed-zeros",
     "__FAST_MATH__ __FINITE_MATH_ONLY__ __NO_MATH_ERRNO__ __NO_TRAPPING_MATH__ __NO_SIGNED_ZEROS__ "
     "__ASSOCIATIVE_MATH__ __RECIPROCAL_MATH__ math_errhandling"},
    {"-march=* -mcpu=* -mavx* -mamx* -msse* -mssse3 -mfma* -mf16c -mbmi* -mpopcnt -mlzcnt -maes -mpclmul "
     "-mno-*",
     "__AVX* __AMX_* __SSE3__ __SSSE3__ __SSE4* __FMA__ __FMA4__ __F16C__ __BMI* __POPCNT__ __LZCNT__ "
     "__AES__ __VAES__ "
     "__*PCLMUL* __SHA__ __GFNI__ __CRC32__ __ADX__ __MOVBE__ __RD*__ __XSAVE* __ARM_FEATURE_* __ARM_ARCH* "
     "__BIGGEST_ALIGNMENT__ __FP_FAST_FMA* FP_FAST_FMA*"},
    {"-fexceptions -fno-exceptions -frtti -fno-rtti -fsanitize=*",
     "__EXCEPTIONS __cpp_exceptions __GXX_RTTI __cpp_rtti __SANITIZE_*"},
};

bool kjit_host_option_is_in(struct bytes option, unsigned groups) {
    for (size_t i = 0; i < HOST_GROUP_COUNT; i++)
        if (groups & kjit_host_group_bit(i) && kjit_is_among(option, kjit_host_groups[i].options))
            return true;
    return false;
}

struct digest kjit_host_options_id(const struct recipe *recipe, unsigned groups) {
    struct digest id = {0};
    for (size_t i = 0; i < recipe->host_options.count; i++) {
        struct bytes option = kjit_bytes(recipe->host_options.items[i]);
        if (kjit_host_option_is_in(option, groups)) id = kjit_digest_more(id, option.data, option.size);
    }
    return id;
}

static struct digest with_features(struct digest id) {
#ifdef __x86_64__
    unsigned words[8] = {0};
    __get_cpuid(1, &words[0], &words[1], &words[2], &words[3]);
    words[1] = 0; // It has the core's number.
    __get_cpuid_count(7, 0, &words[4], &words[5], &words[6], &words[7]);
#else
    unsigned long words[] = {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
#endif
    return kjit_digest_more(id, words, sizeof words);
}

struct digest kjit_host_options_with_cpu(const struct recipe *recipe, unsigned groups, struct digest id) {
    for (size_t i = 0; i < recipe->host_options.count; i++) {
        struct bytes option = kjit_bytes(recipe->host_options.items[i]);
        if (kjit_bytes_have(option, "native") && kjit_host_option_is_in(option, groups))
            return with_features(id);
    }
    return id;
}
