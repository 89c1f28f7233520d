// Takes the steps of a compile that can fail for want of something, one at a time, with nothing to compile.
#include "survey.h"

#include "base/text.h"
#include "compile/compile.h"
#include "compile/nvrtc/library.h"
#include "ops/curand.h"
#include "toolkit/nvcc.h"

#include <limits.h>
#include <unistd.h>

#define PROBLEM(...) kjit_survey_check(arena, survey, FAIL(KJIT_ERROR_UNAVAILABLE, __VA_ARGS__))

bool kjit_survey_check(struct arena *arena, struct survey *survey, kjit_status status) {
    if (status == KJIT_OK) return true;
    for (size_t i = 0; i < survey->problems.count; i++)
        if (strcmp(survey->problems.items[i], kjit_last_error()) == 0) return false;
    if (kjit_strings_add(arena, &survey->problems, kjit_arena_string(arena, kjit_last_error())) != KJIT_OK)
        survey->is_incomplete = true;
    return false;
}

static void check_header(struct arena *arena, struct survey *survey, const char *name, const char *package) {
    const string_vector *folders = &survey->toolkit->include_dirs;
    char path[PATH_MAX];
    for (size_t i = 0; i < folders->count; i++)
        if (snprintf(path, sizeof path, "%s/%s", folders->items[i], name) < PATH_MAX &&
            access(path, R_OK) == 0)
            return;
    PROBLEM("the toolkit has no %s; kernels that include it need %s", name, package);
}

static kjit_status check_compilers(struct arena *arena, struct survey *survey) {
    static const char *const CHOICES[] = {
        [COMPILER_NVRTC] = "nvrtc", [COMPILER_NVCC] = "nvcc", [COMPILER_AUTO] = "auto"};
    struct nvcc nvcc;
    enum compiler asked;
    if (kjit_nvcc_find(arena, survey->toolkit, NULL, &nvcc) == KJIT_OK) {
        survey->nvcc = kjit_arena_format(arena, "%s/bin/nvcc", nvcc.top);
        survey->nvcc_version = nvcc.version;
        survey->host_compiler = nvcc.host_compiler;
    } else {
        survey->nvcc_absence = kjit_arena_string(arena, kjit_last_error());
    }
    if (!survey->nvcc && !survey->nvcc_absence) return FAIL_NO_MEMORY();
    if (!kjit_survey_check(arena, survey, kjit_compiler_parse(NULL, &asked))) return KJIT_OK;
    if (asked == COMPILER_NVCC && !survey->nvcc)
        PROBLEM("KJIT_COMPILER is nvcc, but %s", survey->nvcc_absence);
    survey->choice = CHOICES[asked];
    return KJIT_OK;
}

static kjit_status check_toolkit(struct arena *arena, struct survey *survey, int capability) {
    const struct toolkit *toolkit = survey->toolkit;
    TRY(check_compilers(arena, survey));
    // This loads NVRTC, so it also shows one that is broken.
    for (size_t i = 0; i < survey->archs.count; i++)
        if (kjit_survey_check(arena, survey, kjit_nvrtc_nearest_arch(toolkit, &survey->archs.items[i])))
            kjit_survey_check(arena, survey, kjit_nvrtc_check_arch(toolkit, survey->archs.items[i]));
    int driver = kjit_cuda_driver_version() / 1000;
    if (driver && driver < toolkit->major)
        PROBLEM("the driver cannot run what %s makes; install CUDA %d, or a newer driver", toolkit->version,
                driver);
    const char *mixture;
    TRY(kjit_toolkit_mixture(arena, toolkit, &mixture));
    if (mixture) PROBLEM("%s", mixture);
    int linker = kjit_release_of(toolkit->linker);
    if (linker) survey->linker_version = kjit_arena_format(arena, "nvJitLink %d.%d", RELEASE_ARGS(linker));
    if (!toolkit->linker) PROBLEM("the toolkit has no nvJitLink, which modules of several parts need");
    check_header(arena, survey, "cuda_fp16.h", "the CUDA runtime's headers");
    check_header(arena, survey, "cub/cub.cuh", "CCCL");
    kjit_survey_check(arena, survey, kjit_curand_load(NULL, capability));
    return KJIT_OK;
}

kjit_status kjit_survey_toolkit(struct arena *arena, struct survey *survey) {
    const struct toolkit *toolkit;
    int capability =
        survey->archs.count ? survey->archs.items[0].major * 10 + survey->archs.items[0].minor : 0;
    if (kjit_survey_check(arena, survey,
                          kjit_toolkit_find_for(NULL, capability, kjit_cuda_driver_version(), &toolkit))) {
        survey->toolkit = toolkit;
        TRY(check_toolkit(arena, survey, capability));
    }
    return survey->is_incomplete ? FAIL_NO_MEMORY() : KJIT_OK;
}
