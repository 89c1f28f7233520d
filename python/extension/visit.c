// Calls into the library, with the GIL let go. The library asks now and then whether to stop, and the main
// thread then runs Python's signal handlers. Its log comes from any thread and under a lock, so it waits in a
// list.
#include "core.h"

#include <stdatomic.h>
#include <sys/syscall.h>

struct message {
    struct message *earlier;
    kjit_log_level level;
    char text[];
};

struct hooks hooks;
static struct message *_Atomic messages;
static unsigned forks;
static bool is_exiting;
static _Thread_local struct visit *current; // With the GIL held, it is set only in a signal handler.

static void keep_message(kjit_log_level level, const char *text, void *Py_UNUSED(user)) {
    struct message *message = malloc(sizeof *message + strlen(text) + 1);
    if (!message) return;
    *message = (struct message){messages, level};
    memcpy(message->text, text, strlen(text) + 1);
    while (!atomic_compare_exchange_weak(&messages, &message->earlier, message)) continue;
}

static bool show_messages(struct message *newest) {
    if (!newest) return true;
    if (show_messages(newest->earlier))
        Py_XDECREF(PyObject_CallFunction(hooks.log, "iy", newest->level, newest->text));
    free(newest);
    return !PyErr_Occurred();
}

static bool is_interrupted(void) {
    enum { LOOK_MS = 50 }; // Each look may wait for another thread's turn with the GIL.
    struct visit *visit = current;
    struct timespec now;
    if (!visit || visit->is_interrupted) return visit;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    bool is_due = visit->next_look_ms && now_ms >= visit->next_look_ms;
    if (is_due || !visit->next_look_ms) visit->next_look_ms = now_ms + LOOK_MS;
    if (!is_due || syscall(SYS_gettid) != getpid()) return false;
    PyEval_RestoreThread(visit->thread);
    int collects = PyGC_Disable(); // What it freed here could not be released.
    visit->is_interrupted = PyErr_CheckSignals() < 0;
    if (collects) PyGC_Enable();
    visit->thread = PyEval_SaveThread();
    return visit->is_interrupted;
}

static void after_fork(void) {
    forks++;
    messages = NULL;
}

PyObject *visits_begin(PyObject *Py_UNUSED(self), PyObject *args) {
    const char *wheels = NULL;
    if (!PyArg_ParseTuple(args, "OOOOOOO&", &hooks.error_of, &hooks.log, &hooks.library_of, &hooks.element_of,
                          &hooks.ambient_stream, &hooks.marked, read_text, &wheels))
        return NULL;
    Py_INCREF(args);
    kjit_set_log_callback(keep_message, NULL);
    kjit_set_interrupt_callback(is_interrupted);
    if (kjit_set_cuda_fallback(wheels) != KJIT_OK || pthread_atfork(NULL, NULL, after_fork) != 0)
        return PyErr_NoMemory();
    Py_RETURN_NONE;
}

PyObject *visits_end(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(args)) {
    is_exiting = true;
    kjit_set_log_callback(NULL, NULL);
    return show_messages(atomic_exchange(&messages, NULL)) ? Py_NewRef(Py_None) : NULL;
}

PyObject *raise_error(kjit_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    PyObject *error =
        PyObject_CallFunction(hooks.error_of, "iN", status, PyUnicode_FromFormatV(format, args));
    va_end(args);
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

// An emulator that was idle at the fork is whole in the child. A GPU never is.
static const char *obstacle(struct device *device) {
    if (current) return "a signal handler cannot call kjit while it interrupts another of its calls";
    if (device && (!device->device || (device->is_emulator && !device->busy))) device->forks = forks;
    return device && device->forks != forks
               ? "the device belongs to the process that forked this one; use multiprocessing's \"spawn\""
               : NULL;
}

void pause_visit(struct visit *visit) {
    current = NULL;
    PyEval_RestoreThread(visit->thread);
}

void resume_visit(struct visit *visit) {
    visit->thread = PyEval_SaveThread();
    current = visit;
}

bool enter(struct visit *visit, struct device *device) {
    const char *why = obstacle(device);
    if (why) return raise_error(KJIT_ERROR_UNAVAILABLE, "%s", why);
    *visit = (struct visit){.device = device};
    if (device) device->busy++;
    resume_visit(visit);
    return true;
}

bool lock_device(struct visit *visit) {
    for (struct timespec until; !clock_gettime(CLOCK_REALTIME, &until) && !is_interrupted();) {
        int64_t ns = until.tv_nsec + 10000000;
        until = (struct timespec){until.tv_sec + ns / 1000000000, ns % 1000000000};
        if (pthread_mutex_timedlock(&visit->device->lock, &until) == 0) return true;
    }
    return false;
}

bool await_emulator(struct visit *visit) {
    return !visit->device->is_emulator || (lock_device(visit) && !pthread_mutex_unlock(&visit->device->lock));
}

bool note(struct visit *visit, kjit_status status) {
    if (status != KJIT_OK && visit->status == KJIT_OK) {
        visit->status = status;
        visit->message = strdup(kjit_last_error());
    }
    return visit->status == KJIT_OK;
}

kjit_status fail(struct call *call, kjit_status status, const char *format, ...) {
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (asprintf(&call->visit.message, "%s: %s", call->name, text) < 0) call->visit.message = NULL;
    return call->visit.status = status;
}

bool leave(struct visit *visit, kjit_status status) {
    bool is_well = note(visit, status) && !visit->is_interrupted;
    pause_visit(visit);
    if (visit->device) visit->device->busy--;
    if (messages && !visit->is_interrupted) is_well &= show_messages(atomic_exchange(&messages, NULL));
    if (!is_well && !PyErr_Occurred())
        raise_error(visit->status, "%s", visit->message ? visit->message : "out of memory");
    free(visit->message);
    return is_well;
}

void release(struct device *device, void (*work)(void *), void *argument) {
    // A daemon thread's call may never end.
    if (obstacle(device) || (is_exiting && device->busy)) return;
    device->busy++;
    PyThreadState *thread = PyEval_SaveThread();
    work(argument);
    PyEval_RestoreThread(thread);
    device->busy--;
}

void free_object(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    (__extension__(freefunc) PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}
