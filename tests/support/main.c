// Runs the suites that registered themselves, or another program, on the host or on a device.
#include "support/test.h"

#include "toolkit/nvcc.h"

#include <dlfcn.h>
#include <ftw.h>
#include <getopt.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_TESTS = 4096, SKIPPED = 77, TIMEOUT_SECONDS = 300 };

static const char usage[] = "usage: kjit-tests --on host|emulator|gpu [--shard I/N] [SUITE|FOLDER [TEST]]\n"
                            "       kjit-tests --on emulator|gpu --exec PROGRAM [ARGUMENT...]\n";

static struct registered {
    const char *suite;
    const TTest *test;
    int places, count;
} tests[MAX_TESTS];
static size_t test_count;
static int shard = 1, shards = 1; // The share of each test's cases that is to run.

void test_register(const char *suite, const TTest *test, int places, int count) {
    if (test_count == MAX_TESTS) abort();
    tests[test_count++] = (struct registered){suite, test, places, count};
}

// What a suite needs besides a GPU. Without it the suite is skipped, as it is without the GPU.
static const struct { const char *suite, *library; } needs[] = {{"ops/npp", "libnpps.so.13"}};

static bool have_libraries(const char *suite) {
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++)
        if (strcmp(suite, needs[i].suite) == 0 && !dlopen(needs[i].library, RTLD_LAZY))
            return fprintf(stderr, "%s\n", dlerror()), false;
    return true;
}

bool test_has_nvcc(void) {
    const struct toolkit *toolkit;
    struct arena arena = {0};
    struct nvcc nvcc;
    // With no toolkit at all, the test fails and says why.
    bool has = kjit_toolkit_find(NULL, &toolkit) != KJIT_OK ||
               kjit_nvcc_locate(&arena, toolkit, NULL, &nvcc) == KJIT_OK;
    kjit_arena_free(&arena);
    return has;
}

static bool lacks_nvcc(const char *suite) {
    bool lacks = strncmp(suite, "compile/nvcc", strlen("compile/nvcc")) == 0 && !test_has_nvcc();
    if (lacks) fprintf(stderr, "%s\n", kjit_last_error());
    return lacks;
}

static bool lacks_precompiled_headers(const char *suite) {
    const struct toolkit *toolkit;
    return strncmp(suite, "compile/pch", strlen("compile/pch")) == 0 &&
           kjit_toolkit_find(NULL, &toolkit) == KJIT_OK && !kjit_toolkit_since(toolkit, 12, 8);
}

static int skip_unless_required(const char *variable) {
    const char *required = getenv(variable);
    return required && strcmp(required, "1") == 0 ? 1 : SKIPPED;
}

// Asked in a child, since a process forked after the driver has started cannot use it.
static bool can_run_on_gpu(const char *suite) {
    pid_t child = fork();
    if (child == 0) {
        int count;
        if (!have_libraries(suite)) _exit(1);
        if (kjit_device_count(&count) == KJIT_OK) _exit(0);
        fprintf(stderr, "%s\n", kjit_last_error());
        _exit(1);
    }
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static int remove_one(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    remove(path);
    return 0;
}

// Whether `suite` is `choice`, or is under that folder.
static bool is_within(const char *suite, const char *choice) {
    size_t length = strlen(choice);
    if (strncmp(suite, choice, length) != 0) return false;
    return !length || !suite[length] || suite[length] == '/' || choice[length - 1] == '/';
}

static int run_suites(int place, const char *prefix, const char *name) {
    static const char *const settings[] = {"XDG_CACHE_HOME",       "KJIT_CACHE_PATH",
                                           "KJIT_CACHE_MAX_SIZE",  "KJIT_LOG",
                                           "KJIT_NO_CACHE",        "KJIT_EMULATOR_ARCH",
                                           "KJIT_EMULATOR_STEPS",  "KJIT_NO_COMPILE",
                                           "KJIT_COMPILER",        "KJIT_JOBS",
                                           "KJIT_COMPILE_TIMEOUT", "KJIT_INTERMEDIATES_MAX_SIZE",
                                           "KJIT_EMULATOR_FLAGS",  "KJIT_EMULATOR_WAIVERS"};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) unsetenv(settings[i]);
    umask(022);
    char folder[] = "/tmp/kjit-tests-XXXXXX";
    if (!mkdtemp(folder)) return perror(folder), 1;
    setenv("KJIT_TESTS_FOLDER", folder, 1);

    Suite *suite = suite_create(prefix);
    for (const struct registered *t = tests; t < tests + test_count; t++) {
        if (!(t->places & place) || !is_within(t->suite, prefix)) continue;
        if (name && strcmp(name, t->test->name) != 0) continue;
        TCase *group = tcase_create(t->suite);
        tcase_set_timeout(group, TIMEOUT_SECONDS);
        tcase_add_checked_fixture(group, test_begin, test_end);
        tcase_add_loop_test(group, t->test, t->count * (shard - 1) / shards, t->count * shard / shards);
        suite_add_tcase(suite, group);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    char mark[sizeof folder + sizeof SKIP_MARK];
    snprintf(mark, sizeof mark, "%s/" SKIP_MARK, folder);
    bool skipped = access(mark, F_OK) == 0;
    nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    return !passed ? 1 : skipped ? SKIPPED : 0;
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"on", required_argument, NULL, 'o'},
                                            {"exec", no_argument, NULL, 'x'},
                                            {"shard", required_argument, NULL, 's'},
                                            {0}};
    const char *on = "";
    bool exec = false;
    for (int option; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
        if (option == '?') return fputs(usage, stderr), 2;
        if (option == 'o') on = optarg;
        if (option == 'x') exec = true;
        if (option != 's') continue;
        shard = (int)strtol(optarg, &optarg, 10);
        shards = *optarg == '/' ? (int)strtol(optarg + 1, NULL, 10) : 0;
    }
    int place = !strcmp(on, "host")       ? ON_HOST
                : !strcmp(on, "emulator") ? ON_EMULATOR
                : !strcmp(on, "gpu")      ? ON_GPU
                                          : 0;
    if (!place || shard < 1 || shard > shards || (exec && optind == argc)) return fputs(usage, stderr), 2;
    const char *suite = optind < argc ? argv[optind] : "";
    if (place == ON_GPU && !can_run_on_gpu(suite)) return skip_unless_required("KJIT_REQUIRE_GPU");
    if (lacks_nvcc(suite)) return skip_unless_required("KJIT_REQUIRE_NVCC");
    if (lacks_precompiled_headers(suite)) return SKIPPED;
    setenv("KJIT_DEVICE", place == ON_GPU ? "0" : "emulator", 1);
    if (!exec) return run_suites(place, suite, optind + 1 < argc ? argv[optind + 1] : NULL);
    execvp(argv[optind], argv + optind);
    perror(argv[optind]);
    return 1;
}
