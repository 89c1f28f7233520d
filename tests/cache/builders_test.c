// Many builders at once, and builders that die or stall. cache/faults has more that need a hook.
#include "cache/fixture.h"

#include "base/os/file.h"
#include "cache/cache.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CROWD = 64, BUILT = 10, CACHED = 11, FAILED = 12 };

static int load(const char *name, const char *code, int wait_ms) {
    struct arena arena = {0};
    struct load_request request;
    kjit_image *image = NULL;
    kjit_status status =
        kjit_load_request_make(&arena, &(kjit_module_desc){.name = name, .code = code, .arch = "compute_80"},
                               (struct arch){0}, &request);
    request.lock_wait_ms = wait_ms;
    if (status == KJIT_OK) status = kjit_obtain(&request, &image);
    int result = status != KJIT_OK || value_in(image) != 1 ? FAILED
                 : image->info.origin == KJIT_ORIGIN_BUILT ? BUILT
                                                           : CACHED;
    kjit_image_free(image);
    kjit_arena_free(&arena);
    return result;
}

// A wait for this long ends the test first.
enum { FOR_EVER_MS = 3600 * 1000 };

static int load_plain(void) {
    return load("k", VALUE_IS(1) KERNEL, FOR_EVER_MS);
}

static int exit_code_of(pid_t child) {
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void expect_one_build(const int results[CROWD]) {
    int built = 0;
    for (int i = 0; i < CROWD; i++) {
        ck_assert_int_ne(results[i], FAILED);
        ck_assert(results[i] == BUILT || results[i] == CACHED);
        built += results[i] == BUILT;
    }
    ck_assert_int_eq(built, 1);
    ck_assert_str_eq(files_in("cache"),
                     test_format("./" TALLY_FILE "\n.%s\n", only_entry() + strlen("cache")));
}

TEST(processes_that_miss_together_compile_once) {
    int gate[2], results[CROWD];
    pid_t children[CROWD];
    ck_assert_int_eq(pipe(gate), 0);
    for (int i = 0; i < CROWD; i++) {
        ck_assert_int_ge(children[i] = fork(), 0);
        if (children[i]) continue;
        char unused;
        close(gate[1]);
        _exit(read(gate[0], &unused, 1) == 0 ? load_plain() : FAILED);
    }
    close(gate[1]);
    for (int i = 0; i < CROWD; i++) results[i] = exit_code_of(children[i]);
    expect_one_build(results);
}

static pthread_barrier_t start;

static void *load_on_thread(void *result) {
    pthread_barrier_wait(&start);
    *(int *)result = load_plain();
    return NULL;
}

TEST(threads_that_miss_together_compile_once) {
    pthread_t threads[CROWD];
    int results[CROWD];
    pthread_barrier_init(&start, NULL, CROWD);
    for (int i = 0; i < CROWD; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, load_on_thread, &results[i]), 0);
    for (int i = 0; i < CROWD; i++) pthread_join(threads[i], NULL);
    expect_one_build(results);
}

// Starts a builder of the plain module that stops with the lock held and its entry half written.
static pid_t start_stalled_builder(void) {
    pid_t child = fork();
    if (child == 0) {
        struct load_request request;
        OK(kjit_load_request_make(fixture_arena(), DESC(.name = "k", .code = VALUE_IS(1) KERNEL),
                                  (struct arch){0}, &request));
        struct query query = {.arena = fixture_arena(), .recipe = &request.recipe, .arch = request.arch};
        struct claim claim;
        OK(kjit_query_prepare(&query));
        OK(kjit_claim_begin(&query, &request.cache, &claim));
        ck_assert_int_eq(kjit_claim_wait(&claim, &request.lock_wait_ms), TURN_OURS);
        char path[CACHE_PATH_SIZE];
        kjit_entry_path(&query.entry_folder, request.arch, (struct digest){0}, path);
        test_write(test_format("cache/%s" FILE_TEMPORARY_MARK "%016d", path, 0), "half");
        raise(SIGSTOP);
        _exit(0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, WUNTRACED), child);
    ck_assert(WIFSTOPPED(status));
    return child;
}

static void kill_builder(pid_t child) {
    ck_assert_int_eq(kill(child, SIGKILL), 0);
    exit_code_of(child);
}

TEST(stopped_builder_holds_up_only_its_own_module_and_only_for_a_while) {
    pid_t stalled = start_stalled_builder();
    ck_assert_int_eq(load("other", VALUE_IS(1) KERNEL, FOR_EVER_MS), BUILT);
    ck_assert_int_eq(load("k", VALUE_IS(1) KERNEL "\n", FOR_EVER_MS), BUILT);
    ck_assert_int_eq(load("k", VALUE_IS(1) KERNEL, 20), BUILT);
    ck_assert_int_eq(load_plain(), CACHED);
    kill_builder(stalled);
}

TEST(waiter_takes_over_from_a_killed_builder_and_cleans_up) {
    pid_t stalled = start_stalled_builder(), waiter = fork();
    if (waiter == 0) _exit(load_plain());
    usleep(100 * 1000);
    ck_assert_uint_eq(entries_in("cache").count, 0);
    kill_builder(stalled);
    ck_assert_int_eq(exit_code_of(waiter), BUILT);
    ck_assert_str_eq(files_in("cache"),
                     test_format("./" TALLY_FILE "\n.%s\n", only_entry() + strlen("cache")));
}

TEST(sweep_cleans_up_after_a_dead_builder_but_not_a_live_one) {
    struct cache_folder folder = {.path = "cache"};
    struct prune_result result;
    pid_t stalled = start_stalled_builder();
    OK(kjit_cache_prune(&folder, 0, 0, &result));
    CONTAINS(files_in("cache"), ".lock\n");
    CONTAINS(files_in("cache"), FILE_TEMPORARY_MARK);
    kill_builder(stalled);
    OK(kjit_cache_prune(&folder, UINT64_MAX, 0, &result));
    ck_assert_str_eq(test_shell("ls -A cache").out, "");
}

TEST(failed_compile_leaves_nothing) {
    ck_assert_int_eq(load("k", "not CUDA", FOR_EVER_MS), FAILED);
    ck_assert_str_eq(test_shell("ls -A cache").out, "");
}

TEST(loads_survive_a_cache_that_is_being_cleared) {
    ck_assert_int_eq(load_plain(), BUILT);
    kjit_image *image = open_entry(only_entry());
    pid_t cleaner = fork();
    if (cleaner == 0) {
        for (int i = 0; i < 300; i++, usleep(200))
            kjit_cache_prune(&(struct cache_folder){.path = "cache"}, 0, 0, &(struct prune_result){0});
        _exit(0);
    }
    for (int i = 0; i < 200; i++) {
        store_image("cache", image, UINT64_MAX);
        LACKS(miss_reason(DESC(.name = "k", .code = VALUE_IS(1) KERNEL)), "damaged");
    }
    ck_assert_int_eq(exit_code_of(cleaner), 0);
    kjit_image_free(image);
}
