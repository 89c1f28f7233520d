/// Errors, the log, the version, and what else holds for the whole process.
#ifndef KJIT_STATUS_H
#define KJIT_STATUS_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// The build and the Python package read these three lines.
#define KJIT_VERSION_MAJOR 0
#define KJIT_VERSION_MINOR 3
#define KJIT_VERSION_PATCH 0

/// The three as text, such as "0.3.0".
#define KJIT_VERSION KJIT_VERSION_OF_(KJIT_VERSION_MAJOR, KJIT_VERSION_MINOR, KJIT_VERSION_PATCH)
#define KJIT_VERSION_OF_(major, minor, patch) KJIT_VERSION_TEXT_(major, minor, patch)
#define KJIT_VERSION_TEXT_(major, minor, patch) #major "." #minor "." #patch

#ifdef __cplusplus
#define KJIT_API extern "C" __attribute__((visibility("default")))
#else
#define KJIT_API __attribute__((visibility("default")))
#endif

typedef enum kjit_status {
    KJIT_OK = 0,
    KJIT_ERROR_UNAVAILABLE = 1,   ///< No driver, GPU or toolkit, or no code that this device can run.
    KJIT_ERROR_COMPILE = 2,       ///< The source does not compile or link. The message holds the whole log.
    KJIT_ERROR_NOT_FOUND = 3,     ///< No such file, kernel, global or stored module.
    KJIT_ERROR_ARGUMENT = 4,      ///< The call was wrong. Nothing was done.
    KJIT_ERROR_RESOURCES = 5,     ///< The launch asks for more than the device or the kernel allows.
    KJIT_ERROR_OUT_OF_MEMORY = 6, ///< On the host or the device.
    KJIT_ERROR_CONTEXT_LOST =
        7,                      ///< A kernel faulted. A GPU is then of no use until the process starts again.
    KJIT_ERROR_UNSUPPORTED = 8, ///< This device cannot do it, though another might.
    KJIT_ERROR_FILE = 9,        ///< A file cannot be read or written, or is damaged.
    KJIT_ERROR_DRIVER = 10,     ///< Any other failure of an NVIDIA library. The message names it.
    KJIT_ERROR_TIMEOUT = 11,    ///< A compile ran past its time limit.
    KJIT_ERROR_CANCELLED = 12,  ///< A task, or a launch on the emulator, was cancelled.
    /// A kernel made a bad access, which the checking of bounds has skipped. The device can still be used.
    KJIT_ERROR_OUT_OF_BOUNDS = 13,
} kjit_status;

/// A setting that an environment variable can turn on, and that code can force either way.
typedef enum kjit_switch { KJIT_DEFAULT = 0, KJIT_ON = 1, KJIT_OFF = 2 } kjit_switch;

/// Says why the thread's latest call failed. Never NULL. Ask at once: any later call of kjit's on this
/// thread, even one that succeeds, may replace the text and end its life.
KJIT_API const char *kjit_last_error(void);

/// A few fixed words for `status`, such as "bad argument".
KJIT_API const char *kjit_status_name(kjit_status status);

/// The version of the library in use. KJIT_VERSION is that of the headers.
KJIT_API const char *kjit_version(void);

/// Prints the error and exits with 1 if `call` fails. Nothing else in kjit ends the process.
#define KJIT_CHECK(call) kjit_check_((call), __FILE__, __LINE__)

static inline void kjit_check_(kjit_status status, const char *file, int line) {
    if (status == KJIT_OK) return;
    fprintf(stderr, "%s:%d: %s\n", file, line, kjit_last_error());
    exit(1);
}

/// How much is logged. A module's `.log` wins over its device's, and that over the variable KJIT_LOG
/// (`off`, `warning`, `info` or `debug`). With none of them, warnings are logged.
typedef enum kjit_log_level {
    KJIT_LOG_DEFAULT = 0,
    KJIT_LOG_OFF = 1,
    KJIT_LOG_WARNING = 2, ///< Trouble that cost something but failed nothing.
    KJIT_LOG_INFO = 3,    ///< One line a load: a hit, or why it missed.
    KJIT_LOG_DEBUG = 4,
} kjit_log_level;

/// Takes one message, with no final newline, on the thread that logged it. It must not call kjit.
typedef void (*kjit_log_callback)(kjit_log_level level, const char *message, void *user);

/// Names one more place to look for a toolkit, after the usual ones, such as a program's own copy. A flat
/// folder of NVIDIA's libraries will do. It takes the place of KJIT_CUDA_FALLBACK. NULL undoes that.
KJIT_API kjit_status kjit_set_cuda_fallback(const char *folder);

/// Says whether the calling thread's call is to stop. It must not call kjit.
typedef bool (*kjit_interrupt_callback)(void);

/// Has `callback` asked, every few milliseconds, by each thread that waits for a compile or runs the
/// emulator. That is for an interpreter's Ctrl-C. Once it says so, the call fails with KJIT_ERROR_CANCELLED,
/// and so does a task that it waits for. kjit's own threads ask too. NULL ends that.
KJIT_API void kjit_set_interrupt_callback(kjit_interrupt_callback callback);

/// Sends the whole process's log to `callback`, one call at a time. NULL sends it to stderr again.
KJIT_API void kjit_set_log_callback(kjit_log_callback callback, void *user);

#endif
