// The worker program. It is no part of the library's code: remote/build.cmake links it, and embeds the
// result.
#include "compile/compile.h"

#include "base/text.h"
#include "compile/nvrtc/pch.h"
#include "compile/remote/remote.h"
#include "image/format.h"
#include "worker/server.h"

// The release and the place of the application's toolkit, as "13000 /usr/local/cuda".
static const char *toolkit_name;

static kjit_status find_toolkit(const struct toolkit **out) {
    char *place;
    int version = (int)strtol(toolkit_name, &place, 10);
    return kjit_toolkit_find_for(place + 1, 0, version, out);
}

// Trouble here comes up again in each job, which reports it.
static void prepare(const char *argument, bool fixed_addresses) {
    const struct toolkit *toolkit;
    toolkit_name = argument;
    if (find_toolkit(&toolkit) == KJIT_OK) kjit_pch_prepare(toolkit, fixed_addresses);
}

static kjit_status compile(struct request_message *message, struct buffer *out) {
    kjit_image *stored = NULL, *image = NULL;
    TRY(find_toolkit(&message->request.toolkit));
    if (message->headers_from.size)
        TRY(kjit_image_decode(message->headers_from, &(struct image_source){0}, &stored));
    message->request.recipe = &message->recipe;
    message->request.headers_from = stored;
    kjit_status status = kjit_compile(&message->request, &image);
    if (status == KJIT_OK) status = kjit_image_encode(image, true, out);
    kjit_image_free(image);
    kjit_image_free(stored);
    return status;
}

static bool answer(struct bytes request, struct buffer *out) {
    struct arena arena = {0};
    struct codec reader = {.arena = &arena, .in = request}, writer = {0};
    struct request_message message = {0};
    struct buffer image = {0};
    kjit_code_request(&reader, &message);
    kjit_status status = reader.out_of_memory ? FAIL_NO_MEMORY()
                         : reader.malformed ? FAIL(KJIT_ERROR_ARGUMENT, "the module is too large to compile")
                                            : compile(&message, &image);
    struct bytes body =
        status == KJIT_OK ? (struct bytes){image.data, image.size} : kjit_bytes(kjit_last_error());
    kjit_code_answer(&writer, &(struct answer_message){status, body});
    *out = writer.out;
    kjit_buffer_free(&image);
    kjit_arena_free(&arena);
    // After any other failure, NVRTC's state is in doubt.
    return status == KJIT_OK || status == KJIT_ERROR_COMPILE;
}

int main(int argc, char **argv) {
    return kjit_server_main(argc, argv, &(struct service){prepare, answer});
}
