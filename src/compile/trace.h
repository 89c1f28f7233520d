// NVRTC's own account of the headers that it read, for the includes that a scan cannot explain.
#ifndef KJIT_COMPILE_TRACE_H
#define KJIT_COMPILE_TRACE_H

#include "compile/includes.h"
#include "compile/nvrtc.h"
#include "compile/scratch.h"

struct trace {
    int fd; // -1 where there is no trace.
};

// Asks `job` for a trace, if one can be had. The job must be known to compile: with a trace, some errors
// in the source make NVRTC abort.
kjit_status kjit_trace_start(const struct includes *includes, struct scratch *scratch, struct nvrtc_job *job,
                             struct trace *trace);

// Suggests to `includes` each header that the trace or the log names, and distrusts the inputs if that may
// not be all. `copies` is the folder that the user's files were copied into, or "".
kjit_status kjit_trace_learn(struct includes *includes, const struct trace *trace, const char *copies,
                             const struct nvrtc_result *result);

void kjit_trace_end(struct trace *trace);

// The name in each of a trace's events for a header. None, if `json` is no trace.
kjit_status kjit_trace_parse(struct arena *arena, struct bytes json, string_vector *out);

#endif
