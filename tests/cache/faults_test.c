// Fails the first allocation or file call, then the second, and so on: no crash, no leak, no stale code.
#include "cache/faults.h"
#include "cache/fixture.h"

#include "base/os/file.h"
#include "compile/compile.h"
#include "image/format.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

// The cache's sweeps take what the compiler gave the first time. One sweep runs the compiler itself.
static void *canned;
static size_t canned_size;

__typeof__(kjit_compile_in_worker) __real_kjit_compile_in_worker;
kjit_status __wrap_kjit_compile_in_worker(const struct compile_request *request, struct job_limits limits,
                                          const atomic_bool *cancelled, kjit_image **out) {
    if (!canned) return __real_kjit_compile_in_worker(request, limits, cancelled, out);
    TRY(kjit_image_open_bytes(canned, canned_size, out));
    kjit_image_seal(*out, KJIT_ORIGIN_BUILT);
    return KJIT_OK;
}

static int warnings;

static void count_warning(kjit_log_level level, const char *message, void *user) {
    (void)message, (void)user;
    warnings += level == KJIT_LOG_WARNING;
}

static kjit_module_desc desc = {
    .path = "src/k.cu", .arch = "sm_80", .cache_path = "shipped", .log = KJIT_LOG_INFO};
static struct {
    const char *path;
    struct bytes contents;
} stale;

// Leaves an entry with VALUE 1, and a header that says 2.
static void prepare(void) {
    kjit_image *image;
    test_write("src/k.cu", "#include \"v.h\"\n" KERNEL);
    test_write("src/v.h", VALUE_IS(1));
    BUILDS(&desc, 1, "");
    stale.path = only_entry();
    stale.contents = read_bytes(stale.path);
    SHELL("cp -r cache shipped");
    test_write("src/v.h", VALUE_IS(2));
    OK(kjit_image_build(&desc, &image));
    struct buffer bytes;
    OK(kjit_image_encode(image, true, &bytes));
    canned = bytes.data;
    canned_size = bytes.size;
    kjit_image_free(image);
    kjit_set_log_callback(count_warning, NULL);
}

static int remove_one(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static void remove_cache(void) {
    nftw("cache", remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void leave_stale_entry(void) {
    remove_cache();
    test_write_bytes(stale.path, stale.contents.data, stale.contents.size);
    ck_assert_int_eq(chmod("cache", 0775), 0);
}

static void leave_all(void) {}

struct result {
    kjit_status status;
    int value;
    char error[200];
};

static struct result result_of(kjit_status status, int value) {
    struct result result = {status, value, ""};
    if (status != KJIT_OK) snprintf(result.error, sizeof result.error, "%s", kjit_last_error());
    return result;
}

static struct result build(void) {
    kjit_image *image;
    kjit_status status = kjit_image_build(&desc, &image);
    struct result result = result_of(status, status == KJIT_OK ? value_in(image) : 0);
    kjit_image_free(image);
    return result;
}

// Returns the last call whose failure failed the job.
static long sweep(struct fault_plan plan, void (*reset)(void), struct result (*job)(void)) {
    // Once before, for what the library keeps as long as the process lasts.
    reset();
    ck_assert_str_eq(job().error, "");
    long last_fatal = 0;
    for (plan.nth = 1;; plan.nth++) {
        reset();
        warnings = 0;
        faults_begin(plan);
        struct result result = job();
        struct fault_outcome outcome = faults_end();
        bool fitting = plan.kind == FAULT_MEMORY ? result.status == KJIT_ERROR_OUT_OF_MEMORY : *result.error;
        if (outcome.leaked_blocks || outcome.leaked_files || warnings > 1 ||
            (result.status == KJIT_OK ? result.value != 2 : !outcome.failed || !fitting))
            test_fail(__FILE__, __LINE__,
                      "call %ld, %s: %s (%s), VALUE %d, %d warnings, leaked %d blocks and %d files", plan.nth,
                      outcome.failed, kjit_status_name(result.status), result.error, result.value, warnings,
                      outcome.leaked_blocks, outcome.leaked_files);
        if (result.status != KJIT_OK) last_fatal = plan.nth;
        if (!outcome.failed) break;
    }
    ck_assert_int_gt(plan.nth, 4);
    return last_fatal;
}

// Each kind of fault, once and from then on. Returns the last file call whose failure failed the job.
static long sweep_all(void (*reset)(void), struct result (*job)(void)) {
    sweep((struct fault_plan){.kind = FAULT_MEMORY}, reset, job);
    sweep((struct fault_plan){.kind = FAULT_MEMORY, .lasting = true}, reset, job);
    long once = sweep((struct fault_plan){.kind = FAULT_FILE}, reset, job);
    long lasting = sweep((struct fault_plan){.kind = FAULT_FILE, .lasting = true}, reset, job);
    return once > lasting ? once : lasting;
}

// The source takes an open, a stat, a read and a close. After that, only the cache is left to fail.
static void sweep_load(void (*reset)(void)) {
    ck_assert_int_le(sweep_all(reset, build), 4);
    HITS(&desc, 2);
}

TEST(first_store) {
    prepare();
    desc.cache_path = "";
    sweep_load(remove_cache);
}

TEST(rebuild_and_sweep) {
    prepare();
    desc.cache_max_bytes = 3 * stale.contents.size;
    sweep_load(leave_stale_entry);
}

TEST(hit) {
    prepare();
    sweep_load(leave_all);
}

static struct result explain(void) {
    kjit_image *image;
    kjit_status status = kjit_image_build(&desc, &image);
    return result_of(status == KJIT_ERROR_NOT_FOUND ? KJIT_OK : status, 2);
}

TEST(refusal_with_its_reason) {
    prepare();
    desc.options = STRINGS("-DOTHER");
    desc.no_compile = KJIT_ON;
    sweep_all(leave_all, explain);
}

static kjit_status save_open_and_clean(struct arena *arena, kjit_image **first, kjit_image **second) {
    struct cache_folder folder = {.path = "cache"};
    struct load_request request;
    entry_vector entries = {0};
    kjit_image *image;
    bool damaged;
    TRY(kjit_image_open_bytes(canned, canned_size, first));
    (*first)->source = SOURCE_SHIPPED;
    TRY(kjit_image_save(*first, "saved.kjit"));
    TRY(kjit_image_open("saved.kjit", second));
    TRY(kjit_load_request_from_image(arena, &desc, *second, (struct arch){0}, &request));
    TRY(kjit_obtain_reporting(arena, &request, &(struct obtain_report){0}, NULL));
    TRY(kjit_cache_list(arena, &folder, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        TRY(kjit_cache_verify(&folder, &entries.items[i], &image, &damaged));
        kjit_image_free(image);
    }
    return kjit_cache_prune(&folder, 0, 0, &(struct prune_result){0});
}

static struct result upkeep(void) {
    struct arena arena = {0};
    kjit_image *first = NULL, *second = NULL;
    kjit_status status = save_open_and_clean(&arena, &first, &second);
    struct result result = result_of(status, second ? value_in(second) : 0);
    kjit_image_free(first);
    kjit_image_free(second);
    kjit_arena_free(&arena);
    return result;
}

TEST(saving_opening_and_upkeep) {
    prepare();
    sweep_all(leave_stale_entry, upkeep);
}

static const struct fault_plan single_faults[] = {{.kind = FAULT_MEMORY}, {.kind = FAULT_FILE}};

TEST_EACH(compile, single_faults) {
    test_write("src/k.cu", "#include \"v.h\"\n" KERNEL);
    test_write("src/v.h", VALUE_IS(2));
    kjit_set_log_callback(count_warning, NULL);
    desc.arch = "compute_80";
    desc.no_cache = KJIT_ON;
    sweep(single_faults[_i], leave_all, build);
}

static kjit_status load_and_launch(kjit_device *device, int *value) {
    kjit_module *module;
    int *on_device;
    TRY(module_load_or_build(device, &desc, &module));
    TRY(kjit_alloc(device, &on_device, 1));
    TRY(kjit_launch(module, "k", KJIT_CONFIG(.threads = {1}), on_device));
    return kjit_copy(device, value, on_device, 1);
}

static struct result whole_program(void) {
    kjit_device *device = NULL;
    int value = 0;
    kjit_status status = kjit_device_open(NULL, &device);
    if (status == KJIT_OK) status = load_and_launch(device, &value);
    struct result result = result_of(status, value - 7000000);
    kjit_device_close(device);
    return result;
}

EMULATOR_TEST(open_load_launch_and_close) {
    prepare();
    sweep_all(leave_all, whole_program);
}

static struct fault_outcome build_despite(struct fault_plan plan) {
    warnings = 0;
    faults_begin(plan);
    struct result result = build();
    struct fault_outcome outcome = faults_end();
    ck_assert_str_eq(result.error, "");
    ck_assert_int_eq(result.value, 2);
    return outcome;
}

TEST(hit_takes_few_file_calls_and_no_lock) {
    prepare();
    ck_assert_int_eq(unlink(stale.path), 0);
    desc.cache_path = "";
    // 4 for the source, 11 to find and read the entry, and 7 for a header that is too new to go by its times.
    ck_assert_int_le(build_despite((struct fault_plan){.kind = FAULT_FILE}).calls, 22);
    ck_assert_int_eq(build_despite((struct fault_plan){FAULT_FILE, .only = "flock"}).calls, 0);
}

EMULATOR_TEST(loading_from_a_buffer_touches_no_file) {
    prepare();
    kjit_device *device = test_device();
    kjit_image *image;
    kjit_module *module;
    faults_begin((struct fault_plan){.kind = FAULT_FILE});
    kjit_status status = kjit_image_open_bytes(canned, canned_size, &image);
    if (status == KJIT_OK) status = kjit_module_load(device, image, &module);
    long calls = faults_end().calls;
    OK(status);
    ck_assert_int_eq(calls, 0);
    kjit_image_free(image);
}

TEST(full_disk_costs_one_warning_and_leaves_nothing) {
    prepare();
    static const char *const calls[] = {"mkdirat", "write", "renameat"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        remove_cache();
        build_despite(
            (struct fault_plan){FAULT_FILE, .nth = 1, .lasting = true, .only = calls[i], .error = ENOSPC});
        ck_assert_int_eq(warnings, 1);
        ck_assert_str_eq(test_shell("ls cache").out, "");
    }
}

TEST(works_where_locks_do_not_and_never_reads_its_entry_back) {
    prepare();
    remove_cache();
    struct fault_outcome outcome = build_despite(
        (struct fault_plan){FAULT_FILE, .nth = 1, .lasting = true, .only = "flock", .error = ENOLCK});
    ck_assert_ptr_nonnull(outcome.failed);
    ck_assert_int_eq(outcome.reads_after_rename, 0);
    ck_assert_int_eq(warnings, 0);
    LACKS(files_in("cache"), ".lock");
    HITS(&desc, 2);
}

static int count_leftovers(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    return strstr(path, ".lock") || strstr(path, FILE_TEMPORARY_MARK);
}

static const int signals[] = {SIGKILL, SIGSTOP};

TEST_EACH(builder_is_killed_or_stopped_at_each_file_call, signals) {
    prepare();
    struct load_request request;
    OK(kjit_load_request_make(fixture_arena(), &desc, (struct arch){0}, &request));
    // After a kill, a wait would last until the test's time is up.
    request.lock_wait_ms = signals[_i] == SIGKILL ? 3600 * 1000 : 1;
    for (long nth = 1;; nth++) {
        remove_cache();
        pid_t builder = fork();
        if (builder == 0) {
            faults_begin((struct fault_plan){FAULT_FILE, .nth = nth, .signal = signals[_i]});
            _exit((int)build().status);
        }
        int status;
        ck_assert_int_eq(waitpid(builder, &status, WUNTRACED), builder);
        if (WIFEXITED(status)) {
            ck_assert(status == 0 && nth > 20);
            return;
        }
        kjit_image *image;
        warnings = 0;
        OK(kjit_obtain(&request, &image));
        ck_assert(value_in(image) == 2 && warnings == 0);
        kjit_image_free(image);
        if (WIFSTOPPED(status))
            ck_assert(kill(builder, SIGKILL) == 0 && waitpid(builder, NULL, 0) == builder);
        OK(kjit_cache_prune(&request.cache, UINT64_MAX, 0, &(struct prune_result){0}));
        ck_assert_int_eq(nftw("cache", count_leftovers, 8, FTW_PHYS), 0);
        ck_assert_str_eq(miss_reason(&desc), "hit");
    }
}
