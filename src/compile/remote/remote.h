// Compiles in a worker process, so that the compiler can neither harm the application nor be steered by it.
// The request goes there as bytes, and the image comes back in its stored form.
#ifndef KJIT_COMPILE_REMOTE_REMOTE_H
#define KJIT_COMPILE_REMOTE_REMOTE_H

#include "compile/inputs/request.h"
#include "image/codec.h"
#include "worker/pool.h"

// Fails, and sets `*no_worker`, where no process can be started.
kjit_status kjit_remote_compile(const struct compile_request *request, struct job_limits limits,
                                const atomic_bool *cancelled, bool *no_worker, kjit_image **out);

// A request without its toolkit, which is the worker's argument.
struct request_message {
    struct compile_request request;
    struct recipe recipe;
    struct bytes headers_from; // A stored image, or empty.
};

struct answer_message {
    kjit_status status;
    struct bytes body; // The image, or else the error.
};

void kjit_code_request(struct codec *codec, struct request_message *message);
void kjit_code_answer(struct codec *codec, struct answer_message *message);

#endif
