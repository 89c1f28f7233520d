// Times work on a GPU with events, and decides how often to.
#ifndef KJIT_TUNE_TIMING_H
#define KJIT_TUNE_TIMING_H

#include <kjit/module.h>
#include <kjit/stream.h>

// A zeroed one can be ended.
struct stopwatch {
    kjit_device *device;
    kjit_event *start, *end;
    kjit_module *module;
    char *flush; // To write it empties the L2 cache. NULL for a warm one.
    size_t flush_bytes;
    double host_seconds; // That it last took to queue the work.
};

// `settings` says where its own small kernel is cached.
kjit_status kjit_stopwatch_begin(kjit_device *device, const kjit_module_desc *settings, bool is_cold,
                                 struct stopwatch *out);
void kjit_stopwatch_end(struct stopwatch *watch);

// Gives the GPU's time for what `queue` queues.
kjit_status kjit_stopwatch_time(struct stopwatch *watch, kjit_status (*queue)(void *), void *argument,
                                double *seconds);

enum { MOST_SAMPLES = 64 };

struct samples {
    double seconds[MOST_SAMPLES]; // In order of size.
    size_t count;
    double total;
};

void kjit_samples_add(struct samples *samples, double seconds);
double kjit_samples_median(const struct samples *samples);

// Whether the median has settled, or the samples have cost enough, or even the least is far over `best`.
bool kjit_samples_suffice(const struct samples *samples, double best);

#endif
