// Variables are read with secure_getenv. An options struct is copied up to the size that both sides know.
#include "base/settings.h"

#include "base/error.h"

#include <string.h>

const char *kjit_env(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

kjit_status kjit_copy_options(const char *type_name, void *ours, size_t our_size, const void *theirs,
                              size_t their_size) {
    memset(ours, 0, our_size);
    if (!theirs) return KJIT_OK;
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return FAIL(KJIT_ERROR_ARGUMENT, "%s sets a member that kjit %s does not have; use a newer kjit",
                        type_name, KJIT_VERSION);
    return KJIT_OK;
}

kjit_status kjit_settle_switch(const char *member, kjit_switch set, const char *variable, bool *on) {
    if (set > KJIT_OFF) return FAIL(KJIT_ERROR_ARGUMENT, "%s is %d, no kjit_switch", member, (int)set);
    const char *value = set == KJIT_DEFAULT && variable ? kjit_env(variable) : NULL;
    *on = value ? strcmp(value, "1") == 0 : set == KJIT_ON;
    if (!value || *on || strcmp(value, "0") == 0) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "%s is \"%s\"; use 1 or 0", variable, value);
}
