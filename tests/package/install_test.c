// kjit as a program outside the checkout meets it.
#include "support/test.h"

#define RESULT "2.5 5 7.5 10\n"

static const char *succeeds(struct test_run run) {
    ck_assert_msg(run.exit_code == 0, "exit %d: %.1500s%.1500s", run.exit_code, run.out, run.err);
    return run.out;
}

// Installs in one place and moves to `prefix`, which nothing installed may notice.
static void install(void) {
    succeeds(test_shell("cmake --install '%s' --prefix first && mv first prefix", BINARY_DIR));
    succeeds(test_shell("cp '%s/examples/scale.c' '%s/tests/package/consumer/CMakeLists.txt' .", SOURCE_DIR,
                        SOURCE_DIR));
    succeeds(test_shell("ln -s \"$(dirname \"$(find prefix -name libkjit.so)\")\" lib"));
    setenv("PKG_CONFIG_PATH", test_format("%s/lib/pkgconfig", getenv("HOME")), 1);
}

DEVICE_TEST(pkg_config_program_compiles_once_and_never_opens_nvrtc) {
    install();
    succeeds(test_shell(
        "cc -std=c11 scale.c $(pkg-config --cflags --libs kjit) -Wl,-rpath,\"$PWD/lib\" -o scale"));
    struct test_run first = test_shell("KJIT_LOG=debug LD_DEBUG=files ./scale"),
                    second = test_shell("KJIT_LOG=info LD_DEBUG=files ./scale");
    ck_assert_str_eq(succeeds(first), RESULT);
    ck_assert_str_eq(succeeds(second), RESULT);
    LACKS(first.err, "libnvrtc");
    CONTAINS(first.err, "kjit: building scale");
    LACKS(first.err, "in this process");
    CONTAINS(second.err, "kjit: found scale");
    CONTAINS(second.err, "libkjit.so");
    LACKS(second.err, "libnvrtc");
}

EMULATOR_TEST(pkg_config_links_statically) {
    install();
    succeeds(
        test_shell("rm lib/libkjit.so* && cc scale.c $(pkg-config --static --cflags --libs kjit) -o scale"));
    ck_assert_str_eq(succeeds(test_shell("./scale")), RESULT);
    CONTAINS(succeeds(test_shell("prefix/bin/kjit --version")), KJIT_VERSION);
}

EMULATOR_TEST(find_package_gives_both_libraries) {
    install();
    succeeds(test_shell("cmake -S . -B b -G Ninja -DCMAKE_PREFIX_PATH=\"$PWD/prefix\" && cmake --build b"));
    ck_assert_str_eq(succeeds(test_shell("b/scale && b/scale_static")), RESULT RESULT);
}

TEST(libraries_define_only_kjit_names) {
    install();
    const char *names =
        succeeds(test_shell("(nm -D --defined-only lib/libkjit.so; nm -g --defined-only lib/libkjit.a) | "
                            "awk 'NF == 3 {print $3}' >names && cat names"));
    CONTAINS(names, "kjit_module_load_or_build_sized\n");
    FINDS_NOTHING("grep -v ^kjit_ names");
}

TEST(cpack_makes_a_tarball_and_a_deb) {
    succeeds(test_shell("cpack --config '%s/CPackConfig.cmake' -B .", BINARY_DIR));
    const char *tarball = succeeds(test_shell("tar -tzf kjit-*.tar.gz")),
               *deb = succeeds(test_shell("dpkg-deb -c kjit_*.deb"));
    static const char *const wanted[] = {"/bin/kjit\n", "/include/kjit/kjit.h", "/libkjit.so.0", "/libkjit.a",
                                         "/kjit.pc",    "/kjitConfig.cmake",    "/LICENSE"};
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        CONTAINS(tarball, wanted[i]);
        CONTAINS(deb, wanted[i]);
    }
    CONTAINS(succeeds(test_shell("dpkg-deb -f kjit_*.deb Depends")), "libc6");
}
