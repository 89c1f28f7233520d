// Reads what the caller set: environment variables and options structs.
#ifndef KJIT_BASE_SETTINGS_H
#define KJIT_BASE_SETTINGS_H

#include <kjit/status.h>

#include <stdbool.h>

// NULL where the variable is unset or empty, or the program is set-user-ID.
const char *kjit_env(const char *name);

// Settles `set`, which is the member of that name, against a variable of 1 or 0. `variable` may be NULL.
kjit_status kjit_settle_switch(const char *member, kjit_switch set, const char *variable, bool *on);

// Copies a caller's options struct, which may be NULL or from another release's headers. Members that
// the caller lacks are zero. One that this release lacks is refused unless it is zero.
kjit_status kjit_copy_options(const char *type_name, void *ours, size_t our_size, const void *theirs,
                              size_t their_size);

#endif
