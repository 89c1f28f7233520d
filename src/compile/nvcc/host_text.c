// Has the host compiler preprocess what nvcc would read besides the user's files. That takes longer than a
// run of NVRTC, so the text is kept among the intermediates, after a checksum of the files that it came from.
#include "compile/nvcc/nvcc.h"

#include "compile/options/parts.h"
#include "toolkit/build_id.h"

#include <limits.h>
#include <unistd.h>

static kjit_status make_arguments(const struct includes *includes, const struct nvcc *nvcc,
                                  string_vector *out) {
    const struct compile_request *request = includes->table->request;
    struct arena *arena = includes->table->arena;
    int arch = request->arch.major * 100 + request->arch.minor * 10;
    const char *words =
        kjit_arena_format(arena,
                          "-E -dD -x c++ /dev/null -std=gnu++%d -D__CUDACC__ -D__NVCC__ -D__CUDA_ARCH__=%d "
                          "-D__CUDA_ARCH_LIST__=%d "
                          "-D__CUDACC_VER_MAJOR__=%d -D__CUDACC_VER_MINOR__=%d -D__CUDACC_VER_BUILD__=0 "
                          "-include cuda_runtime.h",
                          kjit_recipe_standard(request->recipe), arch, arch, RELEASE_ARGS(nvcc->release));
    TRY(kjit_strings_add(arena, out, words ? nvcc->host_compiler : NULL));
    TRY(kjit_strings_split(arena, words, " ", out));
    for (size_t i = 0; i < request->toolkit->include_dirs.count; i++)
        TRY(kjit_strings_add(arena, out,
                             kjit_arena_format(arena, "-I%s", request->toolkit->include_dirs.items[i])));
    for (size_t i = 0; i < includes->inclusions.count; i++) {
        const struct inclusion *it = &includes->inclusions.items[i];
        if (it->outcome == FOUND_USERS) continue;
        // Joined, so that no name is read as an option or as a file of them.
        TRY(kjit_strings_add(arena, out, kjit_arena_format(arena, "--include=%.*s", BYTES_ARGS(it->name))));
    }
    return KJIT_OK;
}

// Whether nvcc might find a header of the user's in its place.
static bool may_be_shadowed(const struct includes *includes, const char *path) {
    const struct compile_request *request = includes->table->request;
    for (const char *name = path; (name = strchr(name, '/')) && name++;) {
        const struct memory_header *header = kjit_map_get(&includes->memory_by_name, name, strlen(name));
        if (header && !header->is_builtin) return true;
        for (size_t i = 0; i < includes->user_roots.count; i++) {
            char rival[PATH_MAX];
            snprintf(rival, sizeof rival, "%s/%s",
                     request->recipe->roots.items[includes->user_roots.items[i]], name);
            if (request->headers_from || access(rival, F_OK) == 0) return true;
        }
    }
    return *path != '/';
}

// Gives the checksum of the files that `text` came from, or zero if nvcc might read others.
static kjit_status identify(const struct includes *includes, struct bytes text, struct digest *out) {
    string_vector paths = {0};
    TRY(kjit_files_entered(includes->table->arena, text, &paths));
    *out = (struct digest){0};
    for (size_t i = 0; i < paths.count; i++)
        if (may_be_shadowed(includes, paths.items[i])) return KJIT_OK;
    for (size_t i = 0; i < paths.count; i++) {
        struct digest id = kjit_program_id(paths.items[i]);
        *out = kjit_digest_more(*out, &id, sizeof id);
    }
    return KJIT_OK;
}

kjit_status kjit_host_text(const struct includes *includes, const struct nvcc *nvcc, struct bytes *out) {
    struct arena *arena = includes->table->arena;
    const struct intermediates *where = &includes->table->request->intermediates;
    string_vector arguments = {0};
    struct digest key = kjit_nvcc_id(nvcc, NULL), id;
    struct bytes note;
    *out = (struct bytes){0};
    TRY(make_arguments(includes, nvcc, &arguments));
    for (size_t i = 0; i < arguments.count; i++)
        key = kjit_digest_more(key, arguments.items[i], strlen(arguments.items[i]) + 1);
    if (kjit_intermediate_read(arena, where, INTERMEDIATE_PART, key, &note) && note.size > sizeof id) {
        struct bytes text = {note.data + sizeof id, note.size - sizeof id};
        TRY(identify(includes, text, &id));
        if (memcmp(&id, note.data, sizeof id) == 0) return kjit_arena_keep(arena, text, out);
    }
    struct process_result host;
    struct buffer record = {0};
    TRY(kjit_nvcc_start(arena, arguments, &host));
    TRY(identify(includes, kjit_bytes(host.output), &id));
    if (host.failed || strstr(host.output, "error: ") || kjit_digest_equal(id, (struct digest){0}))
        return KJIT_OK;
    *out = kjit_bytes(host.output);
    kjit_buffer_add(&record, &id, sizeof id);
    kjit_buffer_text(&record, host.output);
    TRY(kjit_buffer_finish(&record, arena, &note));
    kjit_intermediate_write(where, INTERMEDIATE_PART, key, note);
    return KJIT_OK;
}
