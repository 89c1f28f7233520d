// Has a worker compile, or this process where there can be none. It is apart from build.c so that the worker
// program, which the library holds, does not need to hold itself.
#include "compile/compile.h"

#include "base/log.h"
#include "base/text.h"
#include "compile/remote/remote.h"
#include "toolkit/releases.h"

// Whether the failure is of a kind that parts from different releases cause: code that is too new for the
// assembler or the linker, or an error in one of the toolkit's headers.
static bool may_be_toolkits_fault(const struct toolkit *toolkit, const char *message) {
    const char *error = strstr(message, "error"),
               *line = error ? memrchr(message, '\n', (size_t)(error - message)) : NULL;
    for (size_t i = 0; line && i < toolkit->include_dirs.count; i++)
        if (kjit_starts_with(line + 1, toolkit->include_dirs.items[i])) return true;
    return strstr(message, "Unsupported .version") || strstr(message, "nvJitLink error");
}

static kjit_status name_mixture(const struct toolkit *toolkit) {
    struct arena arena = {0};
    const char *mixture;
    kjit_status status = kjit_toolkit_mixture(&arena, toolkit, &mixture);
    if (status == KJIT_OK && mixture) kjit_set_error("%s\nnote: %s", kjit_last_error(), mixture);
    kjit_arena_free(&arena);
    return status == KJIT_OK ? KJIT_ERROR_COMPILE : status;
}

kjit_status kjit_compile_in_worker(const struct compile_request *request, struct job_limits limits,
                                   const atomic_bool *cancelled, kjit_image **out) {
    bool no_worker = false;
    kjit_status status = kjit_remote_compile(request, limits, cancelled, &no_worker, out);
    if (no_worker) {
        kjit_log(request->log, KJIT_LOG_DEBUG, "compiling %s in this process: %s", request->recipe->name,
                 kjit_last_error());
        struct compile_request here = *request;
        here.intermediates = (struct intermediates){0};
        status = kjit_compile(&here, out);
    }
    bool is_suspect =
        status == KJIT_ERROR_COMPILE && may_be_toolkits_fault(request->toolkit, kjit_last_error());
    return is_suspect ? name_mixture(request->toolkit) : status;
}
