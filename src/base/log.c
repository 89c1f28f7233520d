// A message goes to the program's callback if it has set one, and else to stderr. The level is the caller's
// setting, or else KJIT_LOG.
#include "base/log.h"

#include "base/os/fork.h"
#include "base/settings.h"

#include <pthread.h>
#include <stdarg.h>
#include <strings.h>

static const char *const level_names[] = {
    [KJIT_LOG_OFF] = "off",
    [KJIT_LOG_WARNING] = "warning",
    [KJIT_LOG_INFO] = "info",
    [KJIT_LOG_DEBUG] = "debug",
};

static pthread_mutex_t sink_lock = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(sink_lock)
static kjit_log_callback sink;
static void *sink_user;

void kjit_set_log_callback(kjit_log_callback callback, void *user) {
    pthread_mutex_lock(&sink_lock);
    sink = callback;
    sink_user = user;
    pthread_mutex_unlock(&sink_lock);
}

// KJIT_LOG_DEFAULT where the variable names no level.
static kjit_log_level settle(kjit_log_level setting) {
    if (setting != KJIT_LOG_DEFAULT) return setting;
    const char *name = kjit_env("KJIT_LOG");
    if (!name) return KJIT_LOG_WARNING;
    for (kjit_log_level level = KJIT_LOG_OFF; level <= KJIT_LOG_DEBUG; level++)
        if (strcasecmp(name, level_names[level]) == 0) return level;
    return KJIT_LOG_DEFAULT;
}

kjit_status kjit_log_resolve(kjit_log_level setting, kjit_log_level *level) {
    if (setting > KJIT_LOG_DEBUG)
        return FAIL(KJIT_ERROR_ARGUMENT, ".log is %d, no kjit_log_level", (int)setting);
    *level = settle(setting);
    if (*level != KJIT_LOG_DEFAULT) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "KJIT_LOG is \"%s\"; use off, warning, info or debug",
                kjit_env("KJIT_LOG"));
}

bool kjit_log_wanted(kjit_log_level setting, kjit_log_level level) {
    return level <= settle(setting);
}

void kjit_log(kjit_log_level setting, kjit_log_level level, const char *format, ...) {
    if (!kjit_log_wanted(setting, level)) return;
    char message[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    pthread_mutex_lock(&sink_lock);
    if (sink)
        sink(level, message, sink_user);
    else
        fprintf(stderr, "kjit: %s%s\n", level == KJIT_LOG_WARNING ? "warning: " : "", message);
    pthread_mutex_unlock(&sink_lock);
}
