// Finds the real nvcc, and lays out toolkits that lack it.
#include "compile/nvcc/toolkits.h"

#include "toolkit/nvcc.h"

#include <sys/stat.h>
#include <unistd.h>

static const struct toolkit *real_toolkit(void) {
    const struct toolkit *toolkit;
    OK(kjit_toolkit_find(NULL, &toolkit));
    return toolkit;
}

static struct nvcc real_nvcc(void) {
    static struct arena arena;
    struct nvcc nvcc;
    OK(kjit_nvcc_find(&arena, real_toolkit(), NULL, &nvcc));
    return nvcc;
}

const char *test_nvcc(void) {
    return test_format("'%s/bin/nvcc' -ccbin '%s'", real_nvcc().top, real_nvcc().host_compiler);
}

bool test_has_math_libraries(void) {
    test_write("libraries.cu", "#include <cublas_v2.h>\n#include <cufft.h>\n");
    return test_shell("%s -M libraries.cu", test_nvcc()).exit_code == 0;
}

static const char *link_toolkit(const char *folder) {
    const char *path = test_format("%s/%s", getenv("HOME"), folder);
    test_write(test_format("%s/bin/.keep", path), "");
    ck_assert_int_eq(symlink(real_toolkit()->library_dir, test_format("%s/lib", path)), 0);
    ck_assert_int_eq(symlink(real_toolkit()->include_dirs.items[0], test_format("%s/include", path)), 0);
    return path;
}

const char *test_toolkit_without_nvcc(void) {
    const char *path = test_format("%s/no-nvcc", getenv("HOME"));
    return access(path, F_OK) == 0 ? path : link_toolkit("no-nvcc");
}

const char *test_toolkit_with_watched_nvcc(const char *folder) {
    const char *path = link_toolkit(folder), *top = real_nvcc().top,
               *script = test_format("%s/bin/nvcc", path);
    test_write(script, test_format("#!/bin/sh\necho >>'%s/nvcc-runs'\nexec '%s/bin/nvcc' \"$@\"\n",
                                   getenv("HOME"), top));
    test_write("nvcc-runs", "");
    ck_assert_int_eq(chmod(script, 0755), 0);
    ck_assert_int_eq(symlink(test_format("%s/bin/ptxas", top), test_format("%s/bin/ptxas", path)), 0);
    return path;
}

int test_nvcc_runs(void) {
    return test_count(test_read("nvcc-runs"), "\n");
}
