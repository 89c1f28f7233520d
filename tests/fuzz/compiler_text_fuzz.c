// Any text can be read as what a compiler writes: a log, an account of a search, preprocessed text, PTX, a
// demangled function or a name.
#include "base/cxx/demangle.h"
#include "compile/nvcc/nvcc.h"
#include "compile/run/prune.h"
#include "compile/signatures/probe.h"
#include "module/fixed_block.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    const char *text = kjit_arena_copy(&arena, data, size), *spelled;
    string_vector list = {0};
    struct bytes name, params, pruned;
    struct host_report report;
    struct finding call;
    struct buffer shown = {0};
    diagnostics log;
    struct question pair[2];
    memset(pair, 0, sizeof pair);
    questions asked = {pair, .count = 2, .lists = {&(string_vector){0}, .count = 1}};
    kjit_read_fixed_block(&(kjit_image){.ptx = kjit_bytes(text)}, "k", &(struct function){0});
    kjit_function_split(text, &name, &params);
    if (kjit_list_split(&arena, params, &list) != KJIT_OK ||
        kjit_type_respell(&arena, text, &spelled) != KJIT_OK ||
        kjit_demangle(&arena, kjit_arena_format(&arena, "_Z%s1100T%01099d", text, 0), &spelled) != KJIT_OK ||
        kjit_name_canonical(&arena, text, &spelled) != KJIT_OK ||
        kjit_diagnostics_read(&arena, text, &log) != KJIT_OK ||
        kjit_diagnostics_write(&arena, &(struct recipe){0}, &log, &shown) != KJIT_OK ||
        kjit_probe_read_errors(&arena, &log, &asked) != KJIT_OK ||
        kjit_host_report_read(&arena, text, &report) != KJIT_OK ||
        kjit_files_entered(&arena, kjit_bytes(text), &list) != KJIT_OK ||
        kjit_find_dropped_call(&arena, kjit_bytes(text), &call) != KJIT_OK ||
        kjit_prune(&arena, kjit_bytes(text), &pruned) != KJIT_OK)
        abort();
    if (kjit_type_read(text, 8).size != 8 || kjit_type_read(text, 4).size != 4) abort();
    kjit_buffer_free(&shown);
    kjit_arena_free(&arena);
    return 0;
}
