// Lets one thread build, while the others that ask for the same wait for it. Between processes the cache's
// lock does that, but this also serves with no cache, and for source that does not compile.
#ifndef KJIT_MODULE_LOAD_SINGLE_FLIGHT_H
#define KJIT_MODULE_LOAD_SINGLE_FLIGHT_H

#include "module/load/obtain.h"

struct flight {
    struct flight *next;
    struct digest key;
    int64_t started_ns;
    size_t members;
    bool landed;

    // Once it has landed.
    kjit_status status;
    char *error;
    kjit_image *image; // NULL after a failure.
};

// With `*leads` the caller is to build, and then land it. Otherwise it has landed. Either way, leave it.
kjit_status kjit_flight_join(const struct load_request *request, struct flight **out, bool *leads);

// Takes a reference to `image`, or a copy of the thread's error.
void kjit_flight_finish(struct flight *flight, kjit_status status, kjit_image *image);

void kjit_flight_leave(struct flight *flight);

#endif
