// Streams and events.
#include "support/modules.h"

// Slow enough on a GPU that work which did not wait for it would see the old value.
static kjit_status write_late(int *x, int value, kjit_stream *stream) {
    static kjit_module *module;
    const char *code = "__global__ void late(int *x, int value, long long cycles) {\n"
                       "  for (long long start = clock64(); cycles && clock64() - start < cycles;) {}\n"
                       "  *x = value;\n"
                       "}\n";
    if (!module) module = test_module(code);
    long long cycles = kjit_device_native(test_device()) ? 100000000 : 0;
    return kjit_launch(module, "late", KJIT_CONFIG(.threads = {1}, .stream = stream), x, value, cycles);
}

DEVICE_TEST(streams_can_be_ordered) {
    kjit_device *gpu = test_device();
    kjit_stream *first, *second;
    kjit_event *event;
    int *x, *seen, last;
    OK(kjit_stream_create(gpu, &first));
    OK(kjit_stream_create(gpu, &second));
    OK(kjit_event_create(gpu, &event));
    OK(kjit_alloc(gpu, &x, 1));
    OK(kjit_alloc_pinned(gpu, &seen, 2));

    OK(write_late(x, 1, first));
    OK(kjit_stream_after(gpu, second, first));
    OK(kjit_copy_async(gpu, seen, x, 1, second));
    OK(kjit_stream_wait(gpu, second));
    OK(write_late(x, 2, first));
    OK(kjit_event_record(event, first));
    OK(kjit_stream_after_event(gpu, second, event));
    OK(kjit_copy_async(gpu, seen + 1, x, 1, second));
    OK(kjit_stream_wait(gpu, second));
    OK(write_late(x, 3, first));
    kjit_stream_destroy(first);
    OK(kjit_copy(gpu, &last, x, 1));
    ck_assert(seen[0] == 1 && seen[1] == 2 && last == 3);
}

DEVICE_TEST(events_time_and_report_work) {
    kjit_device *gpu = test_device();
    kjit_stream *stream;
    kjit_event *start, *end;
    int *x;
    bool done;
    double seconds;
    OK(kjit_stream_create(gpu, &stream));
    OK(kjit_event_create(gpu, &start));
    OK(kjit_event_create(gpu, &end));
    OK(kjit_alloc(gpu, &x, 1));
    OK(kjit_event_query(end, &done));
    ck_assert(done);
    OK(kjit_event_record(start, stream));
    FAILS(kjit_event_elapsed(start, end, &seconds), KJIT_ERROR_ARGUMENT, "the end event was never recorded");
    OK(write_late(x, 1, stream));
    OK(kjit_event_record(end, stream));
    OK(kjit_event_elapsed(start, end, &seconds));
    ck_assert(seconds > 0 && seconds < 60);
    OK(kjit_event_query(end, &done));
    ck_assert(done);
    OK(kjit_stream_query(gpu, stream, &done));
    ck_assert(done);
    kjit_event_destroy(start);
}

DEVICE_TEST(another_devices_stream_can_only_be_waited_for) {
    kjit_device *gpu = test_device(), *other;
    kjit_stream *ours, *theirs;
    int *x;
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR}, &other));
    OK(kjit_stream_create(gpu, &ours));
    OK(kjit_stream_create(other, &theirs));
    OK(kjit_alloc_pinned(gpu, &x, 1));
    FAILS(kjit_zero_async(gpu, x, 1, theirs), KJIT_ERROR_ARGUMENT, "the stream is another device's");
    OK(write_late(x, 5, ours));
    OK(kjit_stream_after(other, theirs, ours));
    OK(kjit_stream_wait(other, theirs));
    ck_assert_int_eq(*x, 5);
    ck_assert_ptr_null(kjit_stream_native(theirs));
    FAILS(kjit_stream_borrow(other, &x, &theirs), KJIT_ERROR_UNSUPPORTED, "emulator");
    kjit_device_close(other);
}

GPU_TEST(a_borrowed_stream_outlives_its_wrapper) {
    kjit_device *gpu = test_device();
    kjit_stream *own, *borrowed;
    int *x;
    OK(kjit_stream_create(gpu, &own));
    OK(kjit_stream_borrow(gpu, kjit_stream_native(own), &borrowed));
    OK(kjit_alloc_pinned(gpu, &x, 1));
    OK(write_late(x, 5, borrowed));
    kjit_stream_destroy(borrowed);
    OK(kjit_stream_wait(gpu, own));
    ck_assert_int_eq(*x, 5);
}
