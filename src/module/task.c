// The threads only wait for workers and read the cache, so there are a few more of them than compiles may
// run. They take no signal, and last until the last item has ended.
#include "module/task.h"

#include "base/os/waiting.h"
#include "worker/limits.h"

#include <signal.h>
#include <unistd.h>

enum { SPARE_THREADS = 2, MOST_ITEMS = 1 << 24 };

struct item {
    struct item *next; // In its queue.
    void *data;
    bool has_ended;
    kjit_status status;
    char *error; // Of a failure. NULL if there was no memory for it.
};

struct item_queue {
    struct item *first, *last;
};

struct kjit_task {
    struct resource resource;
    struct task_desc desc;
    struct arena arena;
    pid_t owner;
    struct item *items;
    pthread_t *threads;
    size_t thread_count;
    atomic_bool cancelled;

    pthread_mutex_t lock; // Guards the rest, and each item's `next` and `has_ended`.
    pthread_cond_t changed;
    struct item_queue to_fetch, to_finish;
    size_t ended;
    bool abandoned;
    kjit_progress_callback callback;
    void *user;
};

static void enqueue(kjit_task *task, struct item_queue *queue, struct item *item) {
    item->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = item;
    queue->last = item;
    pthread_cond_broadcast(&task->changed);
}

static struct item *dequeue(struct item_queue *queue) {
    struct item *item = queue->first;
    if (item) queue->first = item->next;
    return item;
}

// An error belongs to a thread, so it travels with the item.
static void keep_status(struct item *item, kjit_status status) {
    free(item->error);
    item->status = status;
    item->error = status == KJIT_OK ? NULL : strdup(kjit_last_error());
}

static const char *error_of(const struct item *item) {
    return item->error ? item->error : item->status == KJIT_OK ? "" : "out of host memory";
}

static kjit_status raise_status(const struct item *item) {
    return item->status == KJIT_OK ? KJIT_OK : FAIL(item->status, "%s", error_of(item));
}

// A program that cancels its own thread must not leave the lock held.
static void await_change(kjit_task *task, bool is_callers) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    if (!is_callers)
        pthread_cond_wait(&task->changed, &task->lock);
    else if (kjit_await_or_cancel(&task->changed, &task->lock, NULL))
        task->cancelled = true;
    pthread_setcancelstate(state, NULL);
}

static void *fetch_items(void *argument) {
    kjit_task *task = argument;
    pthread_mutex_lock(&task->lock);
    while (task->ended < task->desc.count && !task->cancelled) {
        struct item *item = dequeue(&task->to_fetch);
        if (!item) {
            await_change(task, false);
            continue;
        }
        pthread_mutex_unlock(&task->lock);
        keep_status(item, task->desc.kind->fetch(item->data, &task->cancelled));
        pthread_mutex_lock(&task->lock);
        enqueue(task, &task->to_finish, item);
    }
    pthread_mutex_unlock(&task->lock);
    return NULL;
}

// Called with the lock held, and lets go of it meanwhile. False if no item is ready.
static bool finish_one(kjit_task *task) {
    struct item *item = dequeue(&task->to_finish);
    if (!item && task->cancelled) item = dequeue(&task->to_fetch);
    if (!item) return false;
    bool again = false, finishes = task->desc.kind->finish && !task->abandoned;
    pthread_mutex_unlock(&task->lock);
    kjit_status status = task->cancelled ? FAIL_CANCELLED() : raise_status(item);
    keep_status(item, finishes ? task->desc.kind->finish(item->data, status, &again) : status);
    pthread_mutex_lock(&task->lock);
    if (again) {
        enqueue(task, &task->to_fetch, item);
        return true;
    }
    item->has_ended = true;
    kjit_progress progress = {
        task, (size_t)(item - task->items), ++task->ended, task->desc.count, item->status, error_of(item)};
    kjit_progress_callback callback = task->callback;
    void *user = task->user;
    pthread_cond_broadcast(&task->changed);
    pthread_mutex_unlock(&task->lock);
    if (callback) callback(&progress, user);
    pthread_mutex_lock(&task->lock);
    return true;
}

// A child of fork() has none of the threads.
static bool is_ours(const kjit_task *task) {
    return task && task->owner == getpid();
}

static kjit_status await_item(kjit_task *task, const struct item *item) {
    if (!is_ours(task))
        return FAIL(KJIT_ERROR_CANCELLED, "the task belongs to the process that forked this one");
    pthread_mutex_lock(&task->lock);
    while (!item->has_ended)
        if (!finish_one(task)) await_change(task, true);
    pthread_mutex_unlock(&task->lock);
    return KJIT_OK;
}

static void stop(kjit_task *task, bool abandoned) {
    int state;
    kjit_task_cancel(task);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    for (; task->thread_count; task->thread_count--)
        pthread_join(task->threads[task->thread_count - 1], NULL);
    pthread_setcancelstate(state, NULL);
    for (size_t i = 0; i < task->desc.count; i++) task->desc.kind->drop(task->items[i].data, abandoned);
    if (task->desc.module) task->desc.module->task_count--;
    task->abandoned = true;
}

static void abandon(struct resource *resource) {
    kjit_task *task = (kjit_task *)resource;
    if (is_ours(task)) stop(task, true);
}

static bool is_task_of(const struct resource *resource, const void *module) {
    return resource->release == abandon && ((const kjit_task *)resource)->desc.module == module;
}

void kjit_tasks_abandon(kjit_module *module) {
    if (module->task_count) kjit_device_release_each(module->device, is_task_of, module);
}

static kjit_status start_threads(kjit_task *task, size_t jobs) {
    size_t count = task->desc.count;
    if (!jobs && count > 1) {
        struct limits limits = kjit_limits_read("");
        jobs = kjit_limits_cores(&limits);
    }
    if (count > jobs && count - jobs > SPARE_THREADS) count = jobs + SPARE_THREADS;
    size_t loads = kjit_limits_loads();
    if (count > loads) count = loads;
    if (!(task->threads = kjit_arena_alloc(&task->arena, count + 1, sizeof *task->threads)))
        return FAIL_NO_MEMORY();
    sigset_t all, old;
    int code = 0;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    while (task->thread_count < count && !code)
        if (!(code = pthread_create(&task->threads[task->thread_count], NULL, fetch_items, task)))
            task->thread_count++;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (task->thread_count || !code) return KJIT_OK;
    return FAIL(KJIT_ERROR_OUT_OF_MEMORY, "cannot start a thread: %s", strerror(code));
}

static kjit_task *create(const struct task_desc *desc) {
    struct arena arena = {0};
    kjit_task *task = kjit_arena_alloc(&arena, 1, sizeof *task);
    struct item *items = kjit_arena_alloc(&arena, desc->count + 1, sizeof *items);
    char *data = kjit_arena_alloc(&arena, desc->count + 1, desc->kind->item_size);
    if (!task || !items || !data) {
        kjit_arena_free(&arena);
        return NULL;
    }
    for (size_t i = 0; i < desc->count; i++) items[i].data = data + i * desc->kind->item_size;
    *task = (kjit_task){
        .desc = *desc, .arena = arena, .owner = getpid(), .items = items, .lock = PTHREAD_MUTEX_INITIALIZER};
    kjit_condition_init(&task->changed);
    return task;
}

kjit_status kjit_task_start(const struct task_desc *desc, kjit_task **out) {
    if (desc->count > MOST_ITEMS)
        return FAIL(KJIT_ERROR_ARGUMENT, "a task of %zu items is over the limit of %d", desc->count,
                    MOST_ITEMS);
    kjit_task *task = create(desc);
    if (!task) return FAIL_NO_MEMORY();
    size_t most_jobs = 0;
    for (struct item *item = task->items; item < task->items + desc->count; item++) {
        size_t jobs = 0;
        keep_status(item, desc->kind->plan(item->data, (size_t)(item - task->items), desc->argument, &jobs));
        enqueue(task, item->status == KJIT_OK ? &task->to_fetch : &task->to_finish, item);
        if (jobs > most_jobs) most_jobs = jobs;
    }
    if (desc->module) desc->module->task_count++;
    if (desc->device) kjit_device_own(desc->device, &task->resource, abandon);
    kjit_status status = start_threads(task, most_jobs);
    if (status == KJIT_OK)
        *out = task;
    else
        kjit_task_free(task);
    return status;
}

kjit_status kjit_task_item(kjit_task *task, const struct task_kind *kind, size_t index, void **item) {
    *item = NULL;
    if (kind != task->desc.kind) return FAIL(KJIT_ERROR_ARGUMENT, "the task builds something else");
    if (index >= task->desc.count)
        return FAIL(KJIT_ERROR_ARGUMENT, "the task has %zu items, and none numbered %zu", task->desc.count,
                    index);
    TRY(await_item(task, &task->items[index]));
    if (task->abandoned)
        return FAIL(KJIT_ERROR_CANCELLED, "the task's %s",
                    task->desc.module ? "module was unloaded" : "device was closed or reset");
    *item = task->items[index].data;
    return raise_status(&task->items[index]);
}

void kjit_task_set_callback(kjit_task *task, kjit_progress_callback callback, void *user) {
    if (!is_ours(task)) return;
    pthread_mutex_lock(&task->lock);
    task->callback = callback;
    task->user = user;
    pthread_mutex_unlock(&task->lock);
}

bool kjit_task_poll(kjit_task *task) {
    if (!is_ours(task)) return true;
    pthread_mutex_lock(&task->lock);
    while (finish_one(task)) continue;
    bool all = task->ended == task->desc.count;
    pthread_mutex_unlock(&task->lock);
    return all;
}

kjit_status kjit_task_wait(kjit_task *task) {
    REQUIRE(task);
    for (size_t i = 0; i < task->desc.count; i++) TRY(await_item(task, &task->items[i]));
    for (size_t i = 0; i < task->desc.count; i++) TRY(raise_status(&task->items[i]));
    return KJIT_OK;
}

void kjit_task_cancel(kjit_task *task) {
    if (!is_ours(task)) return;
    pthread_mutex_lock(&task->lock);
    task->cancelled = true;
    pthread_cond_broadcast(&task->changed);
    pthread_mutex_unlock(&task->lock);
}

void kjit_task_free(kjit_task *task) {
    if (!is_ours(task)) return;
    if (!task->abandoned && task->desc.device) kjit_device_disown(task->desc.device, &task->resource);
    if (!task->abandoned) CLEAN_UP(stop(task, false));
    for (size_t i = 0; i < task->desc.count; i++) free(task->items[i].error);
    pthread_cond_destroy(&task->changed);
    pthread_mutex_destroy(&task->lock);
    struct arena arena = task->arena;
    kjit_arena_free(&arena);
}
