// A tuning's journal, NAME/KEY.tuning: a file that processes append to and read from as they share a search.
//
// They also take named locks, each a lock on one byte far past the file's end. The kernel drops those when
// their holder dies, which is how the others learn of that. A file system with no locks grants every one.
#ifndef KJIT_CACHE_JOURNAL_H
#define KJIT_CACHE_JOURNAL_H

#include "cache/layout.h"

// With no file, its locks are all granted and it reads as empty.
struct journal {
    int fd;
    int gpus; // The file whose locks let one process at a time measure on a GPU.
    off_t read_to;
};

#define NO_JOURNAL ((struct journal){-1, -1, 0})

// The whole of it, or nothing where it cannot be read.
kjit_status kjit_journal_read(struct arena *arena, const struct cache_folder *folder,
                              const struct entry_folder *name, struct bytes *out);

// The last few records of a journal, which last for the visit.
struct journal_tail {
    struct entry_folder name;
    struct bytes bytes;
    struct timespec written;
};

// Visits the other journals of the module that `name` belongs to, as far as they can be read.
kjit_status kjit_journal_siblings(const struct cache_folder *folder, const struct entry_folder *name,
                                  kjit_status (*visit)(void *context, const struct journal_tail *tail),
                                  void *context);

kjit_status kjit_journal_open(const struct cache_folder *folder, const struct entry_folder *name,
                              struct journal *out);
void kjit_journal_close(struct journal *journal);

// For these two, hold the lock JOURNAL_TURN. The first gives what has been added since it was last called.
kjit_status kjit_journal_read_more(struct arena *arena, struct journal *journal, struct bytes *out);
kjit_status kjit_journal_append(struct journal *journal, struct bytes record);

// Empties a large one, unless another process has it open.
void kjit_journal_restart_if_large(struct journal *journal);

// Any number above these names a lock too.
enum { JOURNAL_USERS, JOURNAL_TURN, JOURNAL_FINAL };

// Waits for up to `wait_ms`.
bool kjit_lock_take(int fd, uint64_t name, int wait_ms);
void kjit_lock_drop(int fd, uint64_t name);
bool kjit_lock_is_taken(int fd, uint64_t name); // By another.

// Removes those of these journals that no process has open, and that were last written before `since`.
void kjit_journals_prune(int root, const string_vector *paths, time_t since);

#endif
