// Any source can be given a prelude, and searched for what the compilers read differently.
#include "compile/meaning/differences.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    const struct toolkit toolkit = {.major = 13};
    const struct recipe recipe = {.name = "a", .file_name = "a.cu"};
    const kjit_image no_headers = {0}; // Keeps the scan off the disk.
    const struct compile_request request = {&toolkit, &recipe, .headers_from = &no_headers};
    struct file_table table;
    struct file file = {"a.cu", kjit_bytes(kjit_arena_copy(&arena, data, size)), .is_users = true};
    const struct source source = {&table, .file = &file};
    struct nvrtc_input input;
    struct finding found;
    if (kjit_files_begin(&table, &arena, &request) != KJIT_OK ||
        kjit_find_host_program(&source, &found) != KJIT_OK ||
        kjit_nvrtc_input_make(&source, &input) != KJIT_OK || kjit_find_difference(&input, &found) != KJIT_OK)
        abort();
    kjit_arena_free(&arena);
    return 0;
}
