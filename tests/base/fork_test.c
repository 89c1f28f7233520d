// One thread forks while another is busy with some kind of call. Each child then makes calls of every kind on
// a device of its own.
#include "base/os/fork.h"
#include "base/os/waiting.h"
#include "support/modules.h"

#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_SECONDS = 20 };

#ifdef KJIT_SANITIZE
enum { IS_SANITIZED = 1 };
#else
enum { IS_SANITIZED = 0 };
#endif

static const kjit_module_desc DESC = {
    .code = SOURCE(struct P { int n; float x; }; __device__ int count; __global__ void k(int *o, P p) {
        *o = p.n + count;
    })};

struct world {
    kjit_device *device;
    kjit_module *module;
    kjit_stream *stream;
    int *x, *pinned;
};

static kjit_status make_world(struct world *w) {
    TRY(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR}, &w->device));
    TRY(module_load_or_build(w->device, &DESC, &w->module));
    TRY(kjit_stream_create(w->device, &w->stream));
    TRY(kjit_alloc(w->device, &w->x, 4));
    TRY(kjit_zero(w->device, w->x, 4));
    return kjit_alloc_pinned(w->device, &w->pinned, 4);
}

static kjit_status allocate(const struct world *w) {
    float *x;
    TRY(kjit_alloc(w->device, &x, 4));
    return kjit_free(w->device, &x);
}

static kjit_status copy(const struct world *w) {
    TRY(kjit_copy_async(w->device, w->pinned, w->x, 4, w->stream));
    TRY(kjit_stream_after(w->device, NULL, w->stream));
    return kjit_synchronize(w->device);
}

static kjit_status launch(const struct world *w) {
    struct {
        int n;
        float x;
    } p = {1, 2};
    return kjit_launch(w->module, "k", KJIT_CONFIG(.threads = {1}, .stream = w->stream), w->x, p);
}

// The memory goes before the graph, which takes the lock that replays share.
static kjit_status replay(const struct world *w) {
    kjit_graph *graph;
    int *x;
    TRY(kjit_alloc(w->device, &x, 1));
    TRY(kjit_graph_begin(w->stream));
    TRY(kjit_zero_async(w->device, x, 1, w->stream));
    TRY(launch(w));
    TRY(kjit_graph_end(w->stream, &graph));
    TRY(kjit_graph_launch(graph, w->stream));
    TRY(kjit_free(w->device, &x));
    kjit_graph_destroy(graph);
    return KJIT_OK;
}

static kjit_status make_texture(const struct world *w) {
    kjit_texture *texture;
    TRY(kjit_texture_create(w->device, w->x, &(kjit_texture_desc){.size = {4}}, &texture));
    kjit_texture_destroy(texture);
    return KJIT_OK;
}

static kjit_status use_variable(const struct world *w) {
    int value = 1, *address;
    TRY(kjit_global_write(w->module, "count", &value, 1));
    return kjit_global_address(w->module, "count", &address, NULL);
}

static kjit_status load(const struct world *w) {
    kjit_module *module;
    TRY(module_load_or_build(w->device, &DESC, &module));
    kjit_module_unload(module);
    return KJIT_OK;
}

static kjit_status run_task(const struct world *w) {
    kjit_task *task;
    TRY(kjit_modules_start(w->device, &DESC, 1, &task));
    kjit_status status = kjit_task_wait(task);
    kjit_task_free(task);
    return status;
}

static kjit_status make_random(const struct world *w) {
    kjit_random *random;
    TRY(kjit_random_create(w->device, &(kjit_random_desc){.kind = KJIT_RANDOM_PHILOX}, &random));
    kjit_random_destroy(random);
    return KJIT_OK;
}

static kjit_status open_devices(const struct world *w) {
    struct world other;
    (void)w;
    kjit_set_log_callback(NULL, NULL);
    TRY(make_world(&other));
    kjit_device_close(other.device);
    return KJIT_OK;
}

static kjit_status compile(const struct world *w) {
    kjit_image *image;
    (void)w;
    TRY(kjit_image_build(
        &(kjit_module_desc){.code = "__global__ void k() {}", .arch = "sm_90", .no_cache = true}, &image));
    kjit_image_free(image);
    return KJIT_OK;
}

static const struct {
    kjit_status (*call)(const struct world *);
    int forks;
} kinds[] = {{allocate, 40},     {copy, 20},         {launch, 10}, {replay, 20},
             {make_texture, 20}, {use_variable, 10}, {load, 10},   {run_task, 10},
             {make_random, 10},  {open_devices, 10}, {compile, 2}};

static struct world busy;
static atomic_bool stop;
static atomic_int rounds;

static void *keep_busy(void *kind) {
    while (!stop) {
        kjit_status status = kinds[*(int *)kind].call(&busy);
        if (status != KJIT_OK) OK(status);
        rounds++;
    }
    return NULL;
}

static kjit_status call_each_kind(bool compiles) {
    struct world own;
    TRY(make_world(&own));
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (compiles || kinds[i].call != compile) TRY(kinds[i].call(&own));
    kjit_device_close(own.device);
    return KJIT_OK;
}

static void expect_success(pid_t child) {
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(status == 0, "the child %s", WIFSIGNALED(status) ? "hung or crashed" : "failed");
}

TEST_EACH(a_child_works_whatever_another_thread_was_doing, kinds) {
    pthread_t thread;
    SKIP_UNLESS(!IS_SANITIZED, "a build without sanitizers, whose own allocators hang in such a child");
    OK(call_each_kind(false));
    OK(make_world(&busy));
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_busy, &_i), 0);
    while (!rounds) kjit_nap_ms(1);
    for (int i = 0; i < kinds[_i].forks; i++) {
        pid_t child = fork();
        if (!child) {
            signal(SIGALRM, SIG_DFL);
            alarm(CHILD_SECONDS);
            kjit_status status = call_each_kind(kinds[_i].call == compile);
            if (status != KJIT_OK) dprintf(STDERR_FILENO, "%s\n", kjit_last_error());
            _exit(status);
        }
        expect_success(child);
    }
    stop = true;
    pthread_join(thread, NULL);
    kjit_device_close(busy.device);
}

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER;
HOLD_ACROSS_FORK(outer)
static pthread_rwlock_t inner = PTHREAD_RWLOCK_INITIALIZER;
HOLD_ACROSS_FORK(inner)
static pthread_mutex_t never_free = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(never_free)
static atomic_int steps;

// It asks for the second lock only once the fork is under way.
static void *change_slowly(void *unused) {
    pthread_mutex_lock(&never_free);
    pthread_mutex_lock(&outer);
    steps = 1;
    kjit_nap_ms(50);
    pthread_rwlock_wrlock(&inner);
    steps = 2;
    pthread_rwlock_unlock(&inner);
    pthread_mutex_unlock(&outer);
    while (!stop) kjit_nap_ms(1);
    pthread_mutex_unlock(&never_free);
    return unused;
}

TEST(a_fork_waits_for_nested_locks_and_not_for_the_other_kind) {
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, change_slowly, NULL), 0);
    while (!steps) kjit_nap_ms(1);
    pid_t child = fork();
    if (!child)
        _exit(steps != 2 || pthread_mutex_trylock(&outer) || pthread_rwlock_trywrlock(&inner) ||
              pthread_mutex_trylock(&never_free));
    expect_success(child);
    stop = true;
    pthread_join(thread, NULL);
}

TEST(each_process_wide_lock_is_guarded) {
    FINDS_NOTHING("cd %s/src && grep -rE '^( *static )?pthread_(mutex|rwlock)_t \\w+ =|^}.*_INITIALIZER' . |"
                  "sed -E 's/:.*(_t|^|}) (\\w+) = .*/ \\2/' | while read -r file lock; do"
                  "  grep -qE \"_FORK(_THEN)?\\($lock\\b\" $file || echo $file: $lock; done",
                  SOURCE_DIR);
}
