// Decides who declares each type for the host: the bindings, CUDA's headers, or the user's.
#include "interface.h"
#include "text.h"

#include "base/base.h"

#include <sys/stat.h>

static const char *cuda_header_of(const struct record *record) {
    static const char *const HEADERS[] = {"vector_types.h", "cuda_fp16.h", "cuda_bf16.h",
                                          "cuda_fp8.h",     "cuda_fp6.h",  "cuda_fp4.h"};
    if (!is_global(record)) return NULL;
    if (!record->file || strcmp(basename(record->file), "__nv_nvrtc_builtin_header.h") == 0)
        return strncasecmp(record->name, "cu", 2) == 0 ? "builtin_types.h" : HEADERS[0];
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
        if (kjit_starts_with(basename(record->file), HEADERS[i])) return HEADERS[i];
    return NULL;
}

bool kjit_same_file(const char *one, const char *other) {
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// The name is a path to the file, or the end of its path, as an #include gives it.
static bool names_file(const char *name, const char *file) {
    if (kjit_same_file(name, file)) return true;
    size_t size = strlen(name), whole = strlen(file);
    return whole > size && file[whole - size - 1] == '/' && strcmp(file + whole - size, name) == 0;
}

// A host that has a struct has the types of its members too, and all else that their headers declare.
static void share(const struct interface *interface, struct record *record) {
    if (record->provider == BY_USER) return;
    record->provider = BY_USER;
    field_vector fields = kjit_fields_of(interface->arena, record);
    for (size_t i = 0; i < fields.count; i++) {
        const struct type *type = fields.items[i].member->type;
        while (type->shape == SHAPE_ARRAY) type = type->of;
        if (type->record) share(interface, type->record);
    }
    for (size_t i = 0; record->file && !record->cuda_header && i < interface->records.count; i++) {
        struct record *other = interface->records.items[i];
        if (other->file && strcmp(other->file, record->file) == 0) share(interface, other);
    }
}

static kjit_status share_header(const struct interface *interface, const char *name) {
    // An #include has no escapes.
    if (!*name || strchr(name, '"') || strpbrk(name, "\n\r\\") || strstr(name, "??"))
        return FAIL(KJIT_ERROR_ARGUMENT, "--shared: C cannot include a file named %s",
                    kjit_quote(interface->arena, name));
    struct stat info;
    bool known = stat(name, &info) == 0;
    for (size_t i = 0; i < interface->records.count; i++) {
        struct record *record = interface->records.items[i];
        if (!record->file || !names_file(name, record->file)) continue;
        share(interface, record);
        known = true;
    }
    if (known) return KJIT_OK;
    return FAIL(KJIT_ERROR_NOT_FOUND,
                "--shared %s: no type of a parameter or a variable comes from a header of that name", name);
}

kjit_status kjit_interface_share(struct interface *interface, const struct style *style) {
    for (size_t i = 0; i < interface->records.count; i++) {
        struct record *record = interface->records.items[i];
        record->cuda_header = cuda_header_of(record);
        if (record->cuda_header) record->provider = BY_CUDA;
        if (is_kjits(record)) record->provider = BY_USER;
    }
    for (size_t i = 0; i < style->shared.count; i++) TRY(share_header(interface, style->shared.items[i]));
    return KJIT_OK;
}
