// Each thread has its own message. A short one lives in a fixed buffer, and a long one on the heap.
#include "base/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

// Most messages fit the fixed buffer, so that running out of memory can be reported. A compile log
// goes on the heap, and is cut short only if that fails.
static _Thread_local char short_message[SHORT_MESSAGE_SIZE];
static _Thread_local bool message_is_long;

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t long_message_key;
static bool have_key;

static void make_key(void) {
    // The destructor is libc's, so it outlives a plugin that holds this library.
    have_key = pthread_key_create(&long_message_key, free) == 0;
}

__attribute__((destructor)) static void drop_key(void) {
    if (!have_key) return;
    have_key = false;
    free(pthread_getspecific(long_message_key));
    pthread_key_delete(long_message_key);
}

// Takes `text` over, whether or not it can be kept.
static bool give_to_thread(char *text) {
    char *old = have_key ? pthread_getspecific(long_message_key) : NULL;
    bool kept = have_key && pthread_setspecific(long_message_key, text) == 0;
    free(kept ? old : text);
    return kept;
}

static bool keep_long_message(size_t size, const char *format, va_list args) KJIT_PRINTF(2, 0);
static bool keep_long_message(size_t size, const char *format, va_list args) {
    pthread_once(&key_once, make_key);
    char *text = have_key ? malloc(size) : NULL;
    if (!text) return false;
    vsnprintf(text, size, format, args);
    return give_to_thread(text);
}

void kjit_set_error(const char *format, ...) {
    // Formatted aside, since an argument may be the current message.
    char text[sizeof short_message] = "";
    va_list args;
    va_start(args, format);
    int length = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    va_start(args, format);
    message_is_long = length >= (int)sizeof text && keep_long_message((size_t)length + 1, format, args);
    va_end(args);
    memcpy(short_message, text, sizeof text);
}

void kjit_set_null_error(const char *function, const char *argument) {
    const char *end = strrchr(function, '_');
    if (!end || (strcmp(end, "_sized") != 0 && strcmp(end, "_typed") != 0)) end = strchr(function, '\0');
    kjit_set_error("%.*s: %s is NULL", (int)(end - function), function, argument);
}

void kjit_error_take(struct error *out) {
    memcpy(out->start, short_message, sizeof short_message);
    out->whole = message_is_long && have_key ? pthread_getspecific(long_message_key) : NULL;
    if (out->whole) pthread_setspecific(long_message_key, NULL);
    message_is_long = false;
}

void kjit_error_put_back(struct error *error) {
    memcpy(short_message, error->start, sizeof short_message);
    message_is_long = error->whole && give_to_thread(error->whole);
}

void kjit_error_drop(struct error *error) {
    free(error->whole);
}

const char *kjit_last_error(void) {
    return message_is_long && have_key ? pthread_getspecific(long_message_key) : short_message;
}

const char *kjit_status_name(kjit_status status) {
    switch (status) {
    case KJIT_OK: return "ok";
    case KJIT_ERROR_UNAVAILABLE: return "unavailable";
    case KJIT_ERROR_COMPILE: return "compile error";
    case KJIT_ERROR_NOT_FOUND: return "not found";
    case KJIT_ERROR_ARGUMENT: return "bad argument";
    case KJIT_ERROR_RESOURCES: return "too many resources";
    case KJIT_ERROR_OUT_OF_MEMORY: return "out of memory";
    case KJIT_ERROR_CONTEXT_LOST: return "context lost";
    case KJIT_ERROR_UNSUPPORTED: return "unsupported";
    case KJIT_ERROR_FILE: return "file error";
    case KJIT_ERROR_DRIVER: return "driver error";
    case KJIT_ERROR_TIMEOUT: return "timed out";
    case KJIT_ERROR_CANCELLED: return "cancelled";
    case KJIT_ERROR_OUT_OF_BOUNDS: return "out of bounds";
    }
    return "unknown status";
}

const char *kjit_version(void) {
    return KJIT_VERSION;
}
