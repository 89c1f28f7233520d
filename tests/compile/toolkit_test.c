// The search for a toolkit, in each layout.
#include "compile/compiled.h"

#include <elf.h>
#include <unistd.h>

// A library with nothing but a build-id.
static void write_library(const char *path, uint32_t build_id) {
    struct fake {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        Elf64_Nhdr note;
        char owner[4];
        uint32_t id;
    } fake = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                   .e_phoff = sizeof(Elf64_Ehdr),
                   .e_phnum = 1},
        .segment = {.p_type = PT_NOTE, .p_offset = offsetof(struct fake, note), .p_filesz = 20},
        .note = {4, 4, NT_GNU_BUILD_ID},
        .owner = "GNU",
        .id = build_id,
    };
    test_write_bytes(path, &fake, sizeof fake);
}

static const struct toolkit *find(const char *home) {
    const struct toolkit *toolkit;
    OK(kjit_toolkit_find(home, &toolkit));
    return toolkit;
}

static const struct {
    const char *libraries, *headers, *curand;
    int major;
} LAYOUTS[] = {
    {TARGET "/lib", TARGET "/include", TARGET "/lib", 13},
    {"lib64", "include", "lib64", 12},
    {"lib/" MULTIARCH, "include", "lib/" MULTIARCH, 12},
    {"nvidia/cu13/lib", "nvidia/cu13/include", "nvidia/cu13/lib", 13},
    {"nvidia/cuda_nvrtc/lib", "nvidia/cuda_runtime/include", "nvidia/curand/lib", 12},
    {"lib/python3.12/site-packages/nvidia/cu13/lib", "lib/python3.12/site-packages/nvidia/cu13/include",
     "lib/python3.12/site-packages/nvidia/cu13/lib", 13},
};

TEST_EACH(finds_each_layout, LAYOUTS) {
    int major = LAYOUTS[_i].major;
    write_library(test_format("kit/%s/libnvrtc.so.%d", LAYOUTS[_i].libraries, major), 1);
    write_library(test_format("kit/%s/libnvrtc-builtins.so.%d.4", LAYOUTS[_i].libraries, major), 2);
    write_library(test_format("kit/%s/libcurand.so.10", LAYOUTS[_i].curand), 3);
    test_write(test_format("kit/%s/cccl/x.h", LAYOUTS[_i].headers), "");
    const struct toolkit *toolkit;
    OK(kjit_toolkit_find("kit", &toolkit));
    const struct toolkit *info = toolkit;
    ck_assert_str_eq(info->version, test_format("NVRTC %d.4", major));
    ck_assert_uint_eq(info->include_dirs.count, 2);
    CONTAINS(info->include_dirs.items[1], test_format("kit/%s/cccl", LAYOUTS[_i].headers));

    struct arena arena = {0};
    const char *path;
    OK(kjit_toolkit_library(&arena, toolkit, "curand", "libcurand.so.10", &path));
    CONTAINS(path, test_format("kit/%s/libcurand.so.10", LAYOUTS[_i].curand));
    OK(kjit_toolkit_library(&arena, toolkit, "cufft", "libcufft.so.12", &path));
    ck_assert_str_eq(path, "libcufft.so.12");
    kjit_arena_free(&arena);
}

TEST(places_are_tried_in_order) {
    static const char *const VARIABLES[] = {"CONDA_PREFIX", "CUDA_PATH", "CUDA_HOME", "KJIT_CUDA_HOME"};
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) unsetenv(VARIABLES[i]);
    setenv("CUDA_HOME", "empty", 1);
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        write_library(test_format("in-%s/lib/libnvrtc.so.13", VARIABLES[i]), 1);
        setenv(VARIABLES[i], test_format("in-%s", VARIABLES[i]), 1);
        CONTAINS(find(NULL)->home, test_format("in-%s", VARIABLES[i]));
    }
    CONTAINS(find("in-CUDA_PATH")->home, "in-CUDA_PATH");
}

static int release_for(int capability, int driver) {
    const struct toolkit *toolkit;
    OK(kjit_toolkit_find_for("kits", capability, driver, &toolkit));
    return toolkit->major * 100 + toolkit->minor;
}

TEST(the_search_takes_a_toolkit_that_serves_the_gpu_and_the_driver) {
    write_library("kits/cuda-13.1/lib64/libnvrtc.so.13", 1);
    ck_assert_int_eq(release_for(70, 13000), 1300); // Its error says what is wrong.
    for (int minor = 9; minor <= 10; minor++) {
        write_library(test_format("kits/cuda-12.%d/lib64/libnvrtc.so.12", minor), 1);
        write_library(test_format("kits/cuda-12.%d/lib64/libnvrtc-builtins.so.12.%d", minor, minor), 2);
    }
    ck_assert_int_eq(release_for(90, 13000), 1300);
    ck_assert_int_eq(release_for(70, 13000), 1210);
    ck_assert_int_eq(release_for(90, 12040), 1210);
    ck_assert_int_eq(release_for(0, 0), 1300);
}

TEST(a_later_place_wins_if_only_it_serves) {
    const struct toolkit *toolkit;
    unsetenv("KJIT_CUDA_HOME");
    write_library("new/lib/libnvrtc.so.13", 1);
    write_library("old/lib/libnvrtc.so.12", 1);
    setenv("CUDA_HOME", "new", 1);
    setenv("CUDA_PATH", "old", 1);
    OK(kjit_toolkit_find_for(NULL, 70, 0, &toolkit));
    ck_assert_int_eq(toolkit->major, 12);
}

static const char *const SDK_PLACES[] = {"sdk", "sdk/Linux_x86_64/25.3", "sdk/Linux_x86_64/25.3/cuda/12.8"};

TEST_EACH(the_hpc_sdk_has_its_math_libraries_apart, SDK_PLACES) {
    write_library("sdk/Linux_x86_64/25.3/cuda/12.8/" TARGET "/lib/libnvrtc.so.12", 1);
    write_library("sdk/Linux_x86_64/25.3/cuda/12.8/" TARGET "/lib/libnvrtc-builtins.so.12.8", 2);
    test_write("sdk/Linux_x86_64/25.3/cuda/12.8/" TARGET "/include/cuda.h", "");
    test_write("sdk/Linux_x86_64/25.3/math_libs/12.8/" TARGET "/include/curand_kernel.h", "found");
    test_write("sdk/Linux_x86_64/25.3/math_libs/12.8/" TARGET "/lib/libcurand.so.10", "library");
    const struct toolkit *toolkit = find(SDK_PLACES[_i]);
    struct arena arena = {0};
    const char *path;
    ck_assert_uint_eq(toolkit->include_dirs.count, 2);
    ck_assert_str_eq(test_read(test_format("%s/curand_kernel.h", toolkit->include_dirs.items[1])), "found");
    OK(kjit_toolkit_library(&arena, toolkit, "curand", "libcurand.so.10", &path));
    ck_assert_str_eq(test_read(path), "library");
    kjit_arena_free(&arena);
}

TEST(a_named_place_with_no_toolkit_is_an_error) {
    const struct toolkit *toolkit;
    test_write("old/lib64/libnvrtc.so.11.2", "");
    FAILS(kjit_toolkit_find("old", &toolkit), KJIT_ERROR_UNAVAILABLE,
          "or later) in old, which .cuda_home names");
    setenv("KJIT_CUDA_HOME", "/no/such", 1);
    FAILS(kjit_toolkit_find(NULL, &toolkit), KJIT_ERROR_UNAVAILABLE, "/no/such, which KJIT_CUDA_HOME names");
}

TEST(a_library_that_does_not_load_is_named) {
    write_library("kit/lib/libnvrtc.so.13", 1);
    FAILS(test_try_compile(DESC(.code = "", .cuda_home = "kit")), KJIT_ERROR_UNAVAILABLE,
          "kit/lib/libnvrtc.so.13");
}

static struct digest identity(const char *home, uint32_t nvrtc, uint32_t builtins, uint32_t linker,
                              const char *option) {
    write_library(test_format("%s/lib/libnvrtc.so.13", home), nvrtc);
    write_library(test_format("%s/lib/libnvrtc-builtins.so.13.0", home), builtins);
    write_library(test_format("%s/lib/libnvJitLink.so.13", home), linker);
    struct compile_request request =
        test_request(DESC(.code = "", .cuda_home = home, .options = STRINGS(option)));
    return kjit_toolchain_of(request.toolkit, request.recipe).compiler;
}

TEST(identity_follows_the_builds_and_not_their_place) {
    struct digest plain = identity("a", 1, 2, 3, NULL), linking = identity("a", 1, 2, 3, "-dlto");
    ck_assert(kjit_digest_equal(plain, identity("moved", 1, 2, 3, NULL)));
    ck_assert(!kjit_digest_equal(plain, identity("b", 9, 2, 3, NULL)));
    ck_assert(!kjit_digest_equal(plain, identity("c", 1, 9, 3, NULL)));
    ck_assert(kjit_digest_equal(plain, identity("d", 1, 2, 9, NULL)));
    ck_assert(!kjit_digest_equal(linking, identity("d", 1, 2, 9, "-dlto")));
    setenv("NV_NVVM_VERSION", "nvvm-latest", 1);
    ck_assert(!kjit_digest_equal(plain, identity("a", 1, 2, 3, NULL)));
}

TEST(an_unknown_architecture_lists_the_known_ones) {
    FAILS(test_try_compile(DESC(.code = "", .arch = "sm_35")), KJIT_ERROR_UNAVAILABLE,
          "cannot compile for sm_35");
    CONTAINS(kjit_last_error(), " sm_80");
}
