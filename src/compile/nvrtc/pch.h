// Precompiled headers, which serve every source with the same preamble, in any process.
//
// NVRTC does not notice that a header inside one has changed, so each is stored under a checksum of all that
// went into it. Making one takes longer than a compile, so it is made only when the same headers come up
// again.
#ifndef KJIT_COMPILE_NVRTC_PCH_H
#define KJIT_COMPILE_NVRTC_PCH_H

#include "compile/nvrtc/library.h"
#include "compile/nvrtc/preamble.h"

// Loads NVRTC in a server, before it forks a worker. A process that has not called this uses no precompiled
// header. Without `fixed_addresses` they serve only that server's workers.
void kjit_pch_prepare(const struct toolkit *toolkit, bool fixed_addresses);

struct pch {
    int fd; // -1 where none is used.
    struct store store;
    struct digest key;
    const char *log; // What the compiler said about the headers when it made them.
};

#define NO_PCH ((struct pch){.fd = -1, .store.fd = -1})

// Finds or makes one for `job`, which lacks only its source, and adds the options that use it. With
// `counts`, this run counts as a sight of the headers.
kjit_status kjit_pch_start(const struct source *source, const struct preamble *preamble, bool counts,
                           struct nvrtc_job *job, struct pch *pch);

// Gives `result` the log of an ordinary compile. Sets `shortcut_failed` if the compile had trouble with the
// precompiled header, which is then not tried again.
kjit_status kjit_pch_finish(struct file_table *table, const struct pch *pch, struct run_result *result);

void kjit_pch_end(struct pch *pch);

#endif
