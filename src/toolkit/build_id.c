// A library is known by the GNU build-id in its ELF notes. A program, or a library with no build-id, is known
// by its first bytes, its size and its time of modification.
#include "toolkit/build_id.h"

#include "base/os/elf.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t padded(uint32_t size) {
    return ((size_t)size + 3) & ~(size_t)3;
}

static struct bytes find_build_id(struct bytes notes) {
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= notes.size; at += padded(note.n_descsz)) {
        memcpy(&note, notes.data + at, sizeof note);
        at += sizeof note + padded(note.n_namesz);
        if (note.n_type == NT_GNU_BUILD_ID) return slice(notes, at, note.n_descsz);
    }
    return (struct bytes){"", 0};
}

static bool identify_library(int fd, struct digest *out) {
    char start[4096] = "", elsewhere[512];
    Elf64_Ehdr header;
    ssize_t got = pread(fd, start, sizeof start, 0);
    memcpy(&header, start, sizeof header);
    if (got < (ssize_t)sizeof header || !is_elf64(&header)) return false;
    struct bytes page = {start, (size_t)got};
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment = {0};
        struct bytes raw = slice(page, header.e_phoff + i * sizeof segment, sizeof segment);
        memcpy(&segment, raw.data, raw.size);
        if (segment.p_type != PT_NOTE) continue;
        struct bytes notes = slice(page, segment.p_offset, segment.p_filesz);
        // Packagers' tools move the notes to the end of the file.
        if (!notes.size && segment.p_filesz <= sizeof elsewhere &&
            (got = pread(fd, elsewhere, segment.p_filesz, (off_t)segment.p_offset)) > 0)
            notes = (struct bytes){elsewhere, (size_t)got};
        struct bytes id = find_build_id(notes);
        *out = kjit_digest(id.data, id.size);
        if (id.size) return true;
    }
    // With no build-id, only the very same file counts as the same build.
    struct stat info;
    if (fstat(fd, &info) != 0) return false;
    int64_t state[] = {info.st_size, info.st_mtim.tv_sec, info.st_ctim.tv_sec, info.st_ctim.tv_nsec};
    *out = kjit_digest(state, sizeof state);
    return true;
}

static bool identify_program(int fd, struct digest *out) {
    struct {
        char start[4096];
        int64_t size, seconds, nanoseconds;
    } seen = {0};
    struct stat info;
    if (fstat(fd, &info) != 0 || pread(fd, seen.start, sizeof seen.start, 0) < 0) return false;
    seen.size = info.st_size;
    seen.seconds = info.st_mtim.tv_sec;
    seen.nanoseconds = info.st_mtim.tv_nsec;
    *out = kjit_digest(&seen, sizeof seen);
    return true;
}

static struct digest identify(const char *path, bool (*read_id)(int fd, struct digest *out)) {
    struct digest id = {0};
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0) return id;
    if (!read_id(fd, &id)) id = (struct digest){0};
    close(fd);
    return id;
}

struct digest kjit_library_id(const char *path) {
    return identify(path, identify_library);
}

struct digest kjit_program_id(const char *path) {
    return identify(path, identify_program);
}
