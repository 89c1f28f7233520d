// Streams and events. All their work is done already, so they only keep the clocks that show a missing wait,
// and a wait only reports a fault.
#include "emulator/check/findings.h"
#include "emulator/emulator.h"

#include <time.h>

struct event {
    pthread_mutex_t lock; // Another device's stream may wait for it.
    double seconds;       // 0 until it is recorded.
    struct stream_clock clock;
};

kjit_status kjit_emu_check_usable(struct emulator *emulator) {
    if (!emulator->lost) return KJIT_OK;
    return FAIL(KJIT_ERROR_CONTEXT_LOST, "%s; the context is lost, so close the device",
                emulator->fault.size ? emulator->fault.data : "a kernel faulted");
}

kjit_status kjit_emu_note_fault(struct emulator *emulator, kjit_status status) {
    if (status != KJIT_ERROR_CONTEXT_LOST) return status;
    if (!emulator->faulted) kjit_buffer_text(&emulator->fault, kjit_last_error());
    emulator->faulted = true;
    return KJIT_OK;
}

// The default stream's work comes after all other.
static struct stream_clock *clock_of(struct emulator *emulator, struct stream *stream) {
    return stream ? &stream->clock : &emulator->timeline.all;
}

// Puts the findings before the fault, if there is one.
static void lose_context(struct emulator *emulator) {
    const size_t count = emulator->machine.findings.listed.count;
    struct buffer report = {0};
    kjit_emu_describe_findings(&report, &emulator->machine.findings);
    if (emulator->faulted)
        kjit_buffer_format(&report, "%s%s", count ? "\n" : "", kjit_buffer_string(&emulator->fault));
    else if (count > 1)
        kjit_buffer_format(&report, "\n%zu findings in all", count);
    kjit_buffer_free(&emulator->fault);
    emulator->fault = report;
    emulator->faulted = emulator->lost = true;
}

static kjit_status wait_until(struct emulator *emulator, const struct stream_clock *clock) {
    pthread_mutex_lock(&emulator->lock); // Another thread's work may be running.
    (void)kjit_emu_note_fault(emulator, kjit_emu_host_learn(clock));
    bool has_findings = emulator->machine.findings.listed.count && !emulator->is_in_host_call;
    if (!emulator->lost && (emulator->faulted || has_findings)) lose_context(emulator);
    pthread_mutex_unlock(&emulator->lock);
    return kjit_emu_check_usable(emulator);
}

void kjit_emu_wait_for_all(struct emulator *emulator) {
    pthread_mutex_lock(&emulator->lock);
    (void)kjit_emu_note_fault(emulator, kjit_emu_host_learn(&emulator->timeline.all));
    emulator->timeline.last_kernel = NULL;
    pthread_mutex_unlock(&emulator->lock);
}

kjit_status kjit_emu_stream_wait(void *self, void *stream) {
    return wait_until(self, clock_of(self, stream));
}

kjit_status kjit_emu_synchronize(void *self) {
    return kjit_emu_stream_wait(self, NULL);
}

kjit_status kjit_emu_stream_query(void *self, void *stream, bool *done) {
    *done = true;
    return kjit_emu_stream_wait(self, stream);
}

kjit_status kjit_emu_stream_create(void *self, void **out) {
    TRY(kjit_emu_check_usable(self));
    struct stream *stream = *out = calloc(1, sizeof *stream);
    if (stream) stream->slot = kjit_emu_stream_slot();
    return stream ? KJIT_OK : FAIL_NO_MEMORY();
}

void kjit_emu_stream_destroy(void *self, void *stream) {
    (void)self;
    free(stream);
}

static struct stream_clock read_event(struct event *event, double *seconds) {
    pthread_mutex_lock(&event->lock);
    struct stream_clock clock = event->clock;
    if (seconds) *seconds = event->seconds;
    pthread_mutex_unlock(&event->lock);
    return clock;
}

// It counts as work, since a stream's waits and records are ordered with the default stream too.
static void step(struct emulator *emulator, struct stream *stream) {
    kjit_emu_timeline_step(&emulator->timeline, clock_of(emulator, stream),
                           stream ? stream->slot : emulator->default_slot);
}

kjit_status kjit_emu_stream_after(void *self, void *stream, void *event) {
    struct emulator *emulator = self;
    const struct stream_clock clock = read_event(event, NULL);
    pthread_mutex_lock(&emulator->lock);
    kjit_emu_clock_join(clock_of(emulator, stream), &clock);
    step(emulator, stream);
    pthread_mutex_unlock(&emulator->lock);
    return kjit_emu_check_usable(emulator);
}

kjit_status kjit_emu_event_create(void *self, void **out) {
    TRY(kjit_emu_check_usable(self));
    struct event *event = *out = calloc(1, sizeof *event);
    if (event) pthread_mutex_init(&event->lock, NULL);
    return event ? KJIT_OK : FAIL_NO_MEMORY();
}

void kjit_emu_event_destroy(void *self, void *handle) {
    struct event *event = handle;
    (void)self;
    if (event) pthread_mutex_destroy(&event->lock);
    free(event);
}

kjit_status kjit_emu_event_record(void *self, void *handle, void *stream) {
    struct emulator *emulator = self;
    struct event *event = handle;
    struct timespec now;
    pthread_mutex_lock(&emulator->lock);
    pthread_mutex_lock(&event->lock);
    clock_gettime(CLOCK_MONOTONIC, &now);
    step(emulator, stream);
    event->seconds = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    event->clock = *clock_of(emulator, stream);
    pthread_mutex_unlock(&event->lock);
    pthread_mutex_unlock(&emulator->lock);
    return kjit_emu_check_usable(emulator);
}

kjit_status kjit_emu_event_wait(void *self, void *event) {
    const struct stream_clock clock = read_event(event, NULL);
    return wait_until(self, &clock);
}

kjit_status kjit_emu_event_query(void *self, void *event, bool *done) {
    *done = true;
    return kjit_emu_event_wait(self, event);
}

kjit_status kjit_emu_event_elapsed(void *self, void *start, void *end, double *seconds) {
    double from, to;
    read_event(start, &from);
    read_event(end, &to);
    if (from == 0 || to == 0) return FAIL(KJIT_ERROR_ARGUMENT, "the event has not been recorded");
    *seconds = to - from;
    return kjit_emu_check_usable(self);
}
