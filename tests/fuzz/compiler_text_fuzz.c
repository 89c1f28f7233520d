// Any text can be read as a trace, a log, a demangled function or a name.
#include "compile/messages.h"
#include "compile/names.h"
#include "compile/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    const char *text = kjit_arena_copy(&arena, data, size), *log = text, *spelled;
    string_vector list = {0};
    struct bytes name, params;
    kjit_function_split(text, &name, &params);
    if (kjit_list_split(&arena, params, &list) != KJIT_OK ||
        kjit_trace_parse(&arena, (struct bytes){text, size}, &list) != KJIT_OK ||
        kjit_type_respell(&arena, text, &spelled) != KJIT_OK ||
        kjit_name_canonical(&arena, text, &spelled) != KJIT_OK ||
        kjit_log_tidy(&arena, &(struct stage){.copies = "/tmp/x"}, &log) != KJIT_OK ||
        kjit_log_present(&arena, &log) != KJIT_OK)
        abort();
    kjit_arena_free(&arena);
    return 0;
}
