// Has a worker compile, or this process where there can be none. It is apart from build.c so that the worker
// program, which the library holds, does not need to hold itself.
#include "compile/compile.h"

#include "base/log.h"
#include "compile/remote/remote.h"
#include "toolkit/releases.h"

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
    return status == KJIT_ERROR_COMPILE ? kjit_toolkit_explain(request->toolkit) : status;
}
