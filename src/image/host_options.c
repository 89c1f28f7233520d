// Lists the groups, and picks a recipe's options by them. A test holds the lists against nvcc.
#include "image/host_options.h"

#include "base/text.h"

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

const struct host_group kjit_host_groups[HOST_GROUP_COUNT] = {
    {"-f*openmp* -f*openacc -pthread -f*exceptions -f*rtti -f*sanitize* -ftree-parallelize-loops=*",
     "_OPENMP _OPENACC _REENTRANT __EXCEPTIONS __SANITIZE_*", ""},
    {"-O*", "__OPTIMIZE_* __NO_INLINE__", ""},
    {"-Ofast -f*math* -f*signed-zeros -f*signaling-nans -ffp-model=*",
     "__*_MATH__ __FINITE_MATH_ONLY__ __NO_MATH_ERRNO__ __NO_SIGNED_ZEROS__ __SUPPORT_SNAN__ "
     "math_errhandling",
     "__USE_FAST_MATH__"},
    // Each processor and extension has its own, so all count but the language's and other platforms'.
    {"-m*", "__*__ FP_FAST_FMA*",
     "__CUDA* __global__ __device__ __host__ __shared__ __constant__ __managed__ __restrict__ __*inline__ "
     "__launch_bounds__ __grid_constant__ __cluster_dims__ __block_size__ __align__ __attribute__ "
     "__extension__ __asm__ __volatile__ __VA_* __FILE__ __LINE__ __HIP* __APPLE__ __FAST_MATH__ *_H__ "
     "*_HPP__ *_CUH__"},
    {"-std=*", "__cplusplus", ""},
};

bool kjit_host_option_is_passed(const char *option) {
    struct bytes text = kjit_bytes(option);
    // nvcc would take what follows a comma for another option.
    if (kjit_is_among(text, "*,* -m64 -m=* -machine* -mllvm* -fdiagnostics*")) return false;
    return kjit_is_among(text, "-O* -m* -std=* -pthread -fsanitize=* -fno-sanitize=* -fcf-protection=* "
                               "-fabi-version=* -faligned-new=* -fexcess-precision=* -ffp-contract=* "
                               "-ffp-model=* -fgnuc-version=* -fnew-alignment=* -fopenmp=* "
                               "-fopenmp-version=* -ftree-parallelize-loops=*") ||
           (kjit_starts_with(option, "-f") && !strchr(option, '='));
}

static bool is_in(struct bytes option, unsigned groups) {
    for (size_t i = 0; i < HOST_GROUP_COUNT; i++)
        if (groups & kjit_host_group_bit(i) && kjit_is_among(option, kjit_host_groups[i].options))
            return true;
    return (groups & ALL_HOST_GROUPS) == ALL_HOST_GROUPS;
}

struct digest kjit_host_options_id(const struct recipe *recipe, unsigned groups) {
    struct digest id = {0};
    for (size_t i = 0; i < recipe->host_options.count; i++) {
        struct bytes option = kjit_bytes(recipe->host_options.items[i]);
        if (is_in(option, groups)) id = kjit_digest_more(id, option.data, option.size);
    }
    return id;
}

static bool is_native(const char *option) {
    return strstr(option, "=native");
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

struct digest kjit_with_host_options(struct digest nvcc_id, const struct recipe *recipe) {
    for (size_t i = 0; i < recipe->host_options.count; i++) {
        const char *option = recipe->host_options.items[i];
        nvcc_id = kjit_digest_more(nvcc_id, option, strlen(option));
        if (is_native(option)) nvcc_id = with_features(nvcc_id);
    }
    return nvcc_id;
}

const char *kjit_native_option(const struct recipe *recipe) {
    for (size_t i = 0; i < recipe->host_options.count; i++)
        if (is_native(recipe->host_options.items[i])) return recipe->host_options.items[i];
    return NULL;
}
