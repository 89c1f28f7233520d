// A short waiting kernel goes first, then an event, the work and another event. Samples are kept sorted, and
// suffice once the median's error is small.
#include "tune/timing.h"

#include "base/os/waiting.h"
#include "device/device.h"
#include "tune/helper.h"

#include <kjit/specialize.h>

#include <math.h>

// It keeps the GPU busy while the host queues the work. Else a short kernel's time would be the host's.
static const char HOLD[] = "__global__ void hold(long long cycles) { for (long long start = clock64(); "
                           "clock64() - start < cycles;); }";

#define FASTEST_CLOCK_HZ 3e9
#define LEAST_HOLD_SECONDS 20e-6
#define MOST_HOLD_SECONDS 1e-3

#define SETTLED_ERROR 0.005 // Of the median.
#define CLEAR_LOSS 1.3
#define ENOUGH_SECONDS 0.1
enum { LEAST_SAMPLES = 5 };

kjit_status kjit_stopwatch_begin(kjit_device *device, const kjit_module_desc *settings, bool is_cold,
                                 struct stopwatch *out) {
    const kjit_module_desc desc = kjit_helper_desc(settings, "kjit_stopwatch", HOLD);
    *out = (struct stopwatch){device, .flush_bytes = is_cold ? 2 * device->info.l2_bytes : 0};
    TRY(kjit_event_create(device, &out->start));
    TRY(kjit_event_create(device, &out->end));
    TRY(kjit_alloc(device, &out->flush, out->flush_bytes));
    TRY(module_load_or_build(device, &desc, &out->module));
    return kjit_module_specialize(out->module, KJIT_OFF);
}

void kjit_stopwatch_end(struct stopwatch *watch) {
    kjit_event_destroy(watch->start);
    kjit_event_destroy(watch->end);
    kjit_module_unload(watch->module);
    if (watch->flush) CLEAN_UP(kjit_free(watch->device, &watch->flush));
    *watch = (struct stopwatch){0};
}

kjit_status kjit_stopwatch_time(struct stopwatch *watch, kjit_status (*queue)(void *), void *argument,
                                double *seconds) {
    kjit_device *device = watch->device;
    double hold = fmin(LEAST_HOLD_SECONDS + watch->host_seconds, MOST_HOLD_SECONDS);
    TRY(kjit_zero_async(device, watch->flush, watch->flush_bytes, NULL));
    TRY(kjit_launch(watch->module, "hold", KJIT_CONFIG(.threads = {1}),
                    (long long)(hold * FASTEST_CLOCK_HZ)));
    int64_t began = kjit_now_ns();
    TRY(kjit_event_record(watch->start, NULL));
    TRY(kjit_device_order_borrowed(device, false));
    TRY(queue(argument));
    TRY(kjit_device_order_borrowed(device, true));
    TRY(kjit_event_record(watch->end, NULL));
    watch->host_seconds = (double)(kjit_now_ns() - began) * 1e-9;
    return kjit_event_elapsed(watch->start, watch->end, seconds);
}

void kjit_samples_add(struct samples *samples, double seconds) {
    size_t at = samples->count++;
    for (; at && samples->seconds[at - 1] > seconds; at--) samples->seconds[at] = samples->seconds[at - 1];
    samples->seconds[at] = seconds;
    samples->total += seconds;
}

double kjit_samples_median(const struct samples *samples) {
    return (samples->seconds[(samples->count - 1) / 2] + samples->seconds[samples->count / 2]) / 2;
}

bool kjit_samples_suffice(const struct samples *samples, double best) {
    size_t count = samples->count;
    if (count < 2) return count && samples->total > 10 * ENOUGH_SECONDS && samples->total > CLEAR_LOSS * best;
    if (count == MOST_SAMPLES || samples->seconds[0] > CLEAR_LOSS * best) return true;
    if (count >= 3 && samples->total > ENOUGH_SECONDS) return true;
    // The distance between the quartiles, over the root of the count, is about the median's standard error.
    double spread = samples->seconds[count * 3 / 4] - samples->seconds[count / 4];
    return count >= LEAST_SAMPLES &&
           spread / sqrt((double)count) <= SETTLED_ERROR * kjit_samples_median(samples);
}
