// Decides whether copies are needed, and then writes each header under a folder for its root, after a #line
// with its real name.
#include "compile/inputs/copies.h"

#include "base/buffer.h"
#include "base/os/file.h"

#include <errno.h>
#include <unistd.h>

const char *kjit_line_mark(const struct file_table *table, const struct file *file, size_t line) {
    struct buffer text = {0};
    const char *mark;
    kjit_buffer_format(&text, "#line %zu \"%s", line,
                       *file->name == '/' || !file->is_users ? "" : table->debug_folder);
    // The assembler cannot read a quote in a file's name, however it is escaped.
    for (const unsigned char *at = (const unsigned char *)file->name; *at; at++)
        kjit_buffer_format(&text, *at < ' ' || *at > '~' || *at == '\\' ? "\\%03o" : "%c",
                           *at == '"' ? '\'' : *at);
    kjit_buffer_text(&text, "\"\n");
    return kjit_buffer_finish_text(&text, table->arena, &mark) == KJIT_OK ? mark : NULL;
}

const char *kjit_marked_text(const struct file_table *table, const struct file *file) {
    const char *mark = kjit_line_mark(table, file, 1);
    return mark ? kjit_arena_format(table->arena, "%s%s", mark, file->text.data) : NULL;
}

// Makes each folder on the way, since "a/../b" needs "a".
static kjit_status make_folders(char *full, size_t start) {
    long depth = 0;
    for (char *at = full + start, *slash; (slash = strchr(at + 1, '/')); at = slash) {
        *slash = '\0';
        depth += strcmp(at, "/..") == 0 ? -1 : strcmp(at, "/.") != 0 && at[1];
        if (depth < 0)
            return FAIL(KJIT_ERROR_FILE, "cannot copy %s: it climbs above the root folder", full + start);
        if (mkdir(full, 0700) != 0 && errno != EEXIST)
            return FAIL(KJIT_ERROR_FILE, "cannot make %s: %s", full, strerror(errno));
        *slash = '/';
    }
    return KJIT_OK;
}

kjit_status kjit_copy_write(struct arena *arena, const char *folder, const char *path, const char *text) {
    char *copy = kjit_arena_format(arena, "%s%s", folder, path);
    if (!copy) return FAIL_NO_MEMORY();
    TRY(make_folders(copy, strlen(folder)));
    if (!text) return KJIT_OK;
    if (access(copy, F_OK) != 0) return kjit_file_replace(AT_FDCWD, copy, kjit_bytes(text), 0600);
    struct bytes there;
    TRY(kjit_file_read(arena, AT_FDCWD, copy, 2 * MAX_SOURCE_BYTES, &there, NULL));
    if (strcmp(there.data, text) == 0) return KJIT_OK;
    return FAIL(KJIT_ERROR_UNSUPPORTED,
                "cannot copy %s for the compiler: a header in memory, or one reached through a linked "
                "folder, has the same path",
                path);
}

static kjit_status copy_lookup(const struct file_table *table, const char *folder,
                               const struct lookup *lookup) {
    const struct lookup *first = lookup->file->first;
    // `#pragma once` must know a file that has two paths for one.
    if (lookup != first) {
        const char *copy = kjit_arena_format(table->arena, "%s%s", folder, lookup->path);
        const char *target = kjit_arena_format(table->arena, "%s%s", folder, first->path);
        if (!copy || !target) return FAIL_NO_MEMORY();
        TRY(kjit_copy_write(table->arena, folder, lookup->path, NULL));
        if (access(target, F_OK) == 0 && symlink(target, copy) == 0) return KJIT_OK;
    }
    const char *text = kjit_marked_text(table, lookup->file);
    return text ? kjit_copy_write(table->arena, folder, lookup->path, text) : FAIL_NO_MEMORY();
}

kjit_status kjit_copies_write(const struct includes *includes, const char *folder) {
    const struct file_table *table = includes->table;
    for (size_t i = 0; i < table->all.count; i++) {
        const struct lookup *lookup = table->all.items[i];
        if (!lookup->file || lookup->input.base == INPUT_TOOLKIT) continue;
        const char *copy = kjit_arena_format(table->arena, "%s%s", folder, lookup->path);
        if (!copy) return FAIL_NO_MEMORY();
        // A stored header that this source does not reach gives way to what is there.
        if (kjit_includes_have(includes, lookup->file) || access(copy, F_OK) != 0)
            TRY(copy_lookup(table, folder, lookup));
    }
    return KJIT_OK;
}

bool kjit_copies_needed(const struct includes *includes) {
    const struct file_table *table = includes->table;
    // Stored headers are copied even if there are none, to hide what is on disk now.
    for (size_t i = 0; table->request->headers_from && i < table->all.count; i++) {
        const struct lookup *lookup = table->all.items[i];
        if (lookup->input.base != INPUT_TOOLKIT && (lookup->file || !kjit_starts_with(lookup->path, NOWHERE)))
            return true;
    }
    for (size_t i = 0; i < includes->files.count; i++) {
        const struct file *file = includes->files.items[i];
        if (file->first && (file->needs_copy || strchr(file->name, '"'))) return true;
    }
    return table->request->headers_from && includes->unexplained.count;
}
