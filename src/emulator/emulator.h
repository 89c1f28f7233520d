// An open emulator device. It does each piece of work before the call that queues it returns, which is one
// of the orders that streams and events allow.
#ifndef KJIT_EMULATOR_EMULATOR_H
#define KJIT_EMULATOR_EMULATOR_H

#include "emulator/check/timeline.h"
#include "emulator/check/views.h"
#include "emulator/host_call.h"

#include <pthread.h>

struct emulator {
    struct machine machine; // First: memory is owned by its address.
    struct arch arch;
    pthread_mutex_t lock; // Held while work runs. Guards the machine, `fault` and modules.
    struct timeline timeline;
    uint32_t default_slot;
    struct buffer fault; // Once the context is lost, the findings come before it.
    atomic_bool faulted; // Later work is dropped.
    atomic_bool lost;    // A wait has reported the fault, so later calls fail too.
    kjit_log_level log;
    atomic_bool has_shown_waivers;
    host_function *host_function;
    void *host_context;
    bool is_in_host_call;
};

struct decoded_kernel {
    struct decoded_kernel *next;
    const struct symbol *symbol;
    const char *name;
    struct program program;
    const kjit_image *image;
    const kjit_kernel_info *info;
    struct argument_trace trace; // Made for the first launch that has a view.
};

struct stream {
    struct graph *recording;
    uint32_t slot;
    struct stream_clock clock;
};

// modules.c
kjit_status kjit_emu_load(void *self, const kjit_image *image, void **out);
void kjit_emu_unload(void *self, void *handle);
kjit_status kjit_emu_function(void *self, void *handle, const char *name, struct function *out);
kjit_status kjit_emu_global(void *self, void *handle, const char *name, void **address);

// streams.c
kjit_status kjit_emu_synchronize(void *self);
kjit_status kjit_emu_check_usable(struct emulator *emulator);
void kjit_emu_wait_for_all(struct emulator *emulator); // A fault stays for a later call to report.
// Keeps the last error for the next wait, if `status` is a fault. The lock is held.
kjit_status kjit_emu_note_fault(struct emulator *emulator, kjit_status status);
kjit_status kjit_emu_stream_after(void *self, void *stream, void *event);
kjit_status kjit_emu_stream_create(void *self, void **out);
void kjit_emu_stream_destroy(void *self, void *stream);
kjit_status kjit_emu_stream_wait(void *self, void *stream);
kjit_status kjit_emu_stream_query(void *self, void *stream, bool *done);
kjit_status kjit_emu_event_create(void *self, void **out);
void kjit_emu_event_destroy(void *self, void *handle);
kjit_status kjit_emu_event_record(void *self, void *handle, void *stream);
kjit_status kjit_emu_event_wait(void *self, void *event);
kjit_status kjit_emu_event_query(void *self, void *event, bool *done);
kjit_status kjit_emu_event_elapsed(void *self, void *start, void *end, double *seconds);

// work.c
kjit_status kjit_emu_queue_free(struct emulator *emulator, void *address, void *stream);
kjit_status kjit_emu_launch(void *self, struct function *function, const struct launch *launch,
                            void **params);
kjit_status kjit_emu_queue_copy(void *self, const struct copy *copy, void *stream);
kjit_status kjit_emu_queue_zero(void *self, void *address, size_t size, void *stream);
kjit_status kjit_emu_capture_begin(void *self, void *stream, uint64_t *id);
kjit_status kjit_emu_capture_fork(void *self, void *stream, void *event, void *origin);
kjit_status kjit_emu_capture_watch(void *self, void *stream, sem_t *gone);
kjit_status kjit_emu_capture_end(void *self, void *stream, bool has_priorities, void **graph);
kjit_status kjit_emu_graph_launch(void *self, void *handle, void *stream);
void kjit_emu_graph_destroy(void *self, void *handle);

#endif
