// Writes an entry, and keeps the cache within its bounds.
#include "cache/cache.h"

#include "base/os/file.h"
#include "cache/upkeep.h"
#include "image/format.h"
#include "image/roots.h"
#include "image/sections.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    STATES_KEPT = 4, // For each recipe and architecture.
    WRITE_ATTEMPTS = 32,
    TALLY_UNIT = 1024, // One byte of the tally stands for this many stored.
    SWEEP_SHARE = 8,   // A sweep frees this part of the cap, and the next comes when that much was stored.
};

// Counts `size` more bytes, and tells whether a sweep is due. Appends need no lock, and the file's contents
// mean nothing, so it cannot be corrupt. A sweep takes time in proportion to what the cap holds, and comes
// that much more rarely, so a store costs the same on average in a cache of any size.
static bool add_to_tally(const struct cache_root *root, size_t size, uint64_t max_bytes) {
    static const char marks[4096];
    int fd = openat(root->fd, TALLY_FILE, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                    root->file_mode);
    if (fd < 0) return true;
    if (root->shared) fchmod(fd, root->file_mode);
    size_t left = size / TALLY_UNIT + 1;
    struct stat info;
    uint64_t total = fstat(fd, &info) == 0 ? (uint64_t)info.st_size + left : UINT64_MAX;
    bool due = total >= max_bytes / SWEEP_SHARE / TALLY_UNIT || !kjit_file_may_have(total);
    while (left && !due) {
        ssize_t put = write(fd, marks, left < sizeof marks ? left : sizeof marks);
        due = put <= 0;
        left -= (size_t)put;
    }
    close(fd);
    // Two builders may both find it due. Both sweep, which is only a waste.
    if (due) unlinkat(root->fd, TALLY_FILE, 0);
    return due;
}

static kjit_status write_entry(const struct claim *claim, const char *path, struct bytes contents) {
    const struct cache_root *root = &claim->root;
    // A sweep may take the empty entry folder, or the temporary file of a builder that has no lock.
    kjit_status status = KJIT_ERROR_NOT_FOUND;
    for (int attempt = 0; attempt < WRITE_ATTEMPTS && status == KJIT_ERROR_NOT_FOUND; attempt++) {
        status = kjit_entry_folder_make(root, &claim->query->entry_folder);
        if (status == KJIT_OK) status = kjit_file_replace(root->fd, path, contents, root->file_mode);
    }
    if (status == KJIT_OK && root->shared) fchmodat(root->fd, path, root->file_mode, 0);
    return status;
}

// Removes the oldest states of this architecture, and what its earlier builders left.
static void tidy_entry_folder(const struct claim *claim, const char *stored) {
    const struct query *query = claim->query;
    entry_vector files = {0};
    if (kjit_entry_folder_files(query->arena, claim->root.fd, query->entry_folder.path, &files) != KJIT_OK)
        return;
    for (size_t i = 0; i < files.count; i++) kjit_entry_stat(claim->root.fd, &files.items[i]);
    kjit_entries_sort(&files);
    int states = 1;
    for (size_t i = 0; i < files.count; i++) {
        const struct cache_entry *file = &files.items[i];
        if (!kjit_arch_equal(file->arch, query->arch) || strcmp(file->path, stored) == 0) continue;
        if (file->kind == CACHE_ENTRY ? ++states > STATES_KEPT
                                      : file->kind == CACHE_TEMPORARY && claim->lock >= 0)
            unlinkat(claim->root.fd, file->path, 0);
    }
}

static kjit_status store_bytes(const struct claim *claim, const char *path, struct bytes contents,
                               uint64_t max_bytes) {
    if (contents.size > max_bytes)
        return FAIL(KJIT_ERROR_FILE, "its %zu bytes are over the cache's cap of %" PRIu64, contents.size,
                    max_bytes);
    // So that a folder that cannot be written is not swept in vain.
    if (kjit_entry_folder_make(&claim->root, &claim->query->entry_folder) == KJIT_ERROR_FILE)
        return KJIT_ERROR_FILE;
    // Room is made first, so the sweep never takes the new entry, and counts one that dies half written.
    if (add_to_tally(&claim->root, contents.size, max_bytes)) {
        uint64_t free_bytes = max_bytes / SWEEP_SHARE + contents.size;
        kjit_cache_sweep(claim->root.fd, max_bytes > free_bytes ? max_bytes - free_bytes : 0, 0,
                         &(struct prune_result){0});
    }
    TRY(write_entry(claim, path, contents));
    tidy_entry_folder(claim, path);
    return KJIT_OK;
}

kjit_status kjit_claim_store(struct claim *claim, const kjit_image *image, uint64_t max_bytes,
                             char path[CACHE_PATH_SIZE]) {
    struct digest state;
    struct buffer bytes;
    kjit_image *concealed;
    TRY(kjit_image_state(image, &state));
    kjit_entry_path(&claim->query->entry_folder, image->arch, state, path);
    TRY(kjit_roots_conceal(image, &concealed));
    kjit_status status = kjit_image_encode(concealed, true, &bytes);
    kjit_image_free(concealed);
    TRY(status);
    status = store_bytes(claim, path, (struct bytes){bytes.data, bytes.size}, max_bytes);
    kjit_buffer_free(&bytes);
    return status;
}
