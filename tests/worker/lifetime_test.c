// Workers come and go with the need for them, and leave nothing behind, whichever side is killed.
#include "worker/processes.h"

#include "support/shell.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct background {
    pthread_t thread;
    kjit_module_desc desc;
    kjit_status status;
    char error[300];
};

static void *build(void *argument) {
    struct background *job = argument;
    job->status = test_build(job->desc);
    snprintf(job->error, sizeof job->error, "%s", kjit_last_error());
    return NULL;
}

static void start(struct background *job, kjit_module_desc desc) {
    job->desc = desc;
    ck_assert_int_eq(pthread_create(&job->thread, NULL, build, job), 0);
}

// The header's byte order mark has it copied to a temporary folder.
static kjit_module_desc endless_with_files(void) {
    SUCCEEDS("mkdir -p tmp");
    setenv("TMPDIR", test_format("%s/tmp", getenv("HOME")), 1);
    test_write("marked.h", "\xEF\xBB\xBF\n");
    test_write("m.cu", test_format("#include \"marked.h\"\n%s", test_endless_source(0)));
    return (kjit_module_desc){.path = "m.cu"};
}

static bool has_files(void) {
    return *SUCCEEDS("ls -A tmp");
}

static const char *descriptors(void) {
    return SUCCEEDS("ls /proc/%d/fd", getpid());
}

TEST(a_hit_starts_no_process_and_idle_workers_end) {
    pid_t child = fork();
    if (child == 0) _exit(test_build_small(1));
    ck_assert_int_eq(test_exit_code(child), 0);
    const char *before = descriptors();
    OK(test_build_small(1));
    ck_assert_str_eq(descriptors(), before);
    ck_assert_int_eq(test_workers(getpid()).server, 0);

    OK(test_build_small(2));
    ck_assert_int_eq(test_workers(getpid()).count, 1);
    const char *with_server = descriptors();
    AWAIT(!test_workers(0).server && !test_workers(0).count);
    OK(test_build_small(3));
    ck_assert_str_eq(descriptors(), with_server);
}

TEST(killing_the_application_ends_its_workers) {
    kjit_module_desc desc = endless_with_files();
    pid_t child = fork();
    if (child == 0) _exit(test_build(desc));
    AWAIT(test_workers(child).busy && has_files());
    kill(child, SIGKILL);
    test_exit_code(child);
    AWAIT(!test_workers(child).server);
    ck_assert_int_eq(test_workers(child).count, 0);
    ck_assert(!has_files());
}

TEST(killing_a_worker_fails_its_job_alone) {
    struct background job;
    start(&job, endless_with_files());
    AWAIT(test_workers(getpid()).busy && has_files());
    kill(test_workers(getpid()).one, SIGKILL);
    pthread_join(job.thread, NULL);
    ck_assert_int_eq(job.status, KJIT_ERROR_OUT_OF_MEMORY);
    CONTAINS(job.error, "the compiler was killed");
    ck_assert(!has_files());
    OK(test_build_small(1));
}

TEST(killing_the_server_starts_its_jobs_again) {
    struct background job;
    kjit_module_desc desc = endless_with_files();
    start(&job, desc);
    for (int attempt = 0; attempt < 3; attempt++) {
        AWAIT(test_workers(getpid()).busy && has_files());
        struct workers doomed = test_workers(getpid());
        kill(doomed.server, SIGKILL);
        AWAIT(test_workers(getpid()).one != doomed.one);
    }
    pthread_join(job.thread, NULL);
    CONTAINS(job.error, "the worker processes were killed");
    AWAIT(!test_workers(getpid()).count);
    ck_assert(!has_files());
    OK(test_build_small(1));
}

static void tear_down_slowly(void) {
    usleep(50000);
}

TEST(a_program_may_end_or_fork_while_another_thread_compiles) {
    static struct background job;
    kjit_module_desc endless = {.code = test_endless_source(0), .jobs = 2};
    pid_t child = fork();
    if (child == 0) {
        atexit(tear_down_slowly);
        start(&job, endless);
        pthread_detach(job.thread);
        AWAIT(test_workers(getpid()).busy);
        pid_t grandchild = fork();
        if (grandchild == 0) _exit(test_build_small(1));
        exit(test_exit_code(grandchild));
    }
    ck_assert_int_eq(test_exit_code(child), 0);
    AWAIT(!test_workers(0).server && !test_workers(0).count);
}

// As process 1 of a container does.
TEST(a_program_that_adopts_orphans_is_left_no_zombie) {
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    OK(test_build_small(1));
    pid_t server = test_workers(getpid()).server;
    kill(server, SIGKILL);
    AWAIT(!test_workers(getpid()).server);
    OK(test_build_small(2));
    ck_assert_int_eq(waitpid(server, NULL, WNOHANG), -1);
}
