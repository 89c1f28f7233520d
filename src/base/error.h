// Sets the calling thread's error message.
#ifndef KJIT_BASE_ERROR_H
#define KJIT_BASE_ERROR_H

#include <kjit/status.h>

#define KJIT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

// The arguments may include kjit_last_error(), to add to the message below.
void kjit_set_error(const char *format, ...) KJIT_PRINTF(1, 2) __attribute__((cold));

// Macros, so that the compiler and the analyzer see which status comes back.
#define FAIL(status, ...) (kjit_set_error(__VA_ARGS__), (kjit_status)(status))
#define FAIL_NO_MEMORY() FAIL(KJIT_ERROR_OUT_OF_MEMORY, "out of host memory")

#define TRY(call)                                       \
    do {                                                \
        kjit_status try_status_ = (call);               \
        if (try_status_ != KJIT_OK) return try_status_; \
    } while (0)

// Refuses a null argument of a public function. The message names what the user wrote, so it leaves out an
// ending of _sized or _typed. Where the user's name differs in more than that, give it to REQUIRE_FOR.
#define REQUIRE(pointer) REQUIRE_FOR(__func__, pointer)
#define REQUIRE_FOR(function, pointer)                                                       \
    do {                                                                                     \
        if (!(pointer)) return kjit_set_null_error(function, #pointer), KJIT_ERROR_ARGUMENT; \
    } while (0)

void kjit_set_null_error(const char *function, const char *argument) __attribute__((cold));

enum { SHORT_MESSAGE_SIZE = 512 };

// A thread's message, set aside. That allocates nothing, so it cannot fail.
struct error {
    char start[SHORT_MESSAGE_SIZE];
    char *whole; // NULL where `start` holds it all.
};

// Each take is followed by one of the other two.
void kjit_error_take(struct error *out);
void kjit_error_put_back(struct error *error);
void kjit_error_drop(struct error *error);

// Makes a call whose own failure does not matter, and keeps the message of the failure before it. Functions
// that free something do this themselves, so their callers need not.
#define CLEAN_UP(call)                  \
    do {                                \
        struct error earlier_;          \
        kjit_error_take(&earlier_);     \
        (void)(call);                   \
        kjit_error_put_back(&earlier_); \
    } while (0)

#endif
