// The waiting side: it switches the phase, and waits for the count of the old one to reach zero. readers.h
// has the readers' side, inline.
#include "base/os/readers.h"

#include "base/os/waiting.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

bool kjit_readers_await(struct readers *readers) {
    pthread_t owner = readers->owner;
    if (owner && owner != pthread_self() &&
        (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0) != 0 ||
         syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0) != 0))
        return false;
    for (int round = 0; round < 2; round++) {
        bool old = readers->phase;
        readers->phase = !old;
        for (int tries = 0; readers->counts[false][old] || readers->counts[true][old]; tries++)
            if (tries < 100)
                sched_yield();
            else
                kjit_nap_ms(1);
    }
    return true;
}
