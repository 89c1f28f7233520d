// An entry does not outlive the compiler, the toolkit's headers, or kjit's own.
#include "cache/fixture.h"

#include "compile/compile.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct toolkit *installed_toolkit(void) {
    const struct toolkit *toolkit;
    OK(kjit_toolkit_find(NULL, &toolkit));
    return toolkit;
}

// Leaves the cache as another compiler, kjit or toolkit would have.
static void replace_entry(kjit_image *image) {
    SHELL("rm -r cache");
    store_image("cache", image, UINT64_MAX);
    kjit_image_free(image);
}

TEST(compiler_or_kjit_or_toolkit_header_changes) {
    const kjit_module_desc *desc = DESC(.code = "#include <vector_types.h>\n" VALUE_IS(1) KERNEL);
    BUILDS(desc, 1, "");
    kjit_image *image = open_entry(only_entry());
    image->toolchain.compiler.low ^= 1;
    replace_entry(image);
    ck_assert_str_eq(miss_reason(desc), "compiler changed");

    image = open_entry(only_entry());
    image->toolchain.version = "NVRTC 11.8";
    replace_entry(image);
    CONTAINS(miss_reason(desc), " was NVRTC 11.8");

    image = open_entry(only_entry());
    image->toolchain.compiler.low ^= 1;
    image->toolchain.additions.high ^= 1;
    replace_entry(image);
    ck_assert_str_eq(miss_reason(desc), "kjit's own headers or options changed");

    image = open_entry(only_entry());
    image->toolchain.additions.high ^= 1;
    for (struct input *input = image->inputs.items; input < image->inputs.items + image->inputs.count;
         input++)
        if (input->present && strcmp(input->path, "vector_types.h") == 0)
            input->digest.low ^= 1, input->stamp.size++;
    replace_entry(image);
    BUILDS(desc, 1, "the toolkit's vector_types.h changed");
}

TEST(toolkit_moves_and_then_gets_another_build_of_the_compiler) {
    const char *nvrtc = installed_toolkit()->nvrtc, *name = strrchr(nvrtc, '/') + 1;
    SHELL("mkdir -p first/lib64 && ln -s '%.*s'libnvrtc* first/lib64 && ln -s '%s' first/include",
          (int)(name - nvrtc), nvrtc, installed_toolkit()->include_dirs.items[0]);
    BUILDS(DESC(.code = VALUE_IS(1) KERNEL, .cuda_home = "first"), 1, "");

    SHELL("mv first moved && rm moved/lib64/%s && cp -L --no-preserve=mode '%s' moved/lib64", name, nvrtc);
    HITS(DESC(.code = VALUE_IS(1) KERNEL, .cuda_home = "moved"), 1);

    // Changes the build-id, which follows this in its note. A dry run does not load the library.
    static const char note[] = "\3\0\0\0GNU";
    SHELL("mv moved patched");
    int fd = open(test_format("patched/lib64/%s", name), O_RDWR | O_NOFOLLOW);
    ck_assert_int_ge(fd, 0);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    char *library = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ck_assert_ptr_ne(library, MAP_FAILED);
    for (char *at = library; (at = memmem(at, size - (size_t)(at - library), note, sizeof note)); at++)
        at[sizeof note] ^= 1;
    ck_assert_str_eq(miss_reason(DESC(.code = VALUE_IS(1) KERNEL, .cuda_home = "patched")),
                     "compiler changed");
}

static const char *const STEERING[] = {"NV_NVVM_VERSION", "LIBNVVM_NVVM_VERSION"};

TEST_EACH(variable_that_steers_the_compiler_changes, STEERING) {
    BUILDS(DESC(.code = VALUE_IS(1) KERNEL), 1, "");
    setenv(STEERING[_i], "nvvm70", 1);
    ck_assert_str_eq(miss_reason(DESC(.code = VALUE_IS(1) KERNEL)), "compiler changed");
}

// Such an entry is told by its lack of a compiler's name. A shipped cache is otherwise taken on trust.
TEST(entry_that_was_linked_without_its_options_misses_even_when_shipped) {
    const char *options[] = {"-dlto", "--fmad=false", NULL};
    kjit_module_desc desc = {
        .code = VALUE_IS(1) KERNEL, .options = options, .arch = "sm_80", .log = KJIT_LOG_INFO};
    BUILDS(&desc, 1, "");
    kjit_image *image = open_entry(only_entry());
    image->choice = (struct choice){0};
    store_image("shipped", image, UINT64_MAX);
    kjit_image_free(image);
    SHELL("rm -r cache");
    desc.cache_path = "shipped";
    CONTAINS(miss_reason(&desc), "linked it without some of its options");
}
