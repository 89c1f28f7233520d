/// Streams and events.
///
/// Work on one stream runs in order, and work on different streams may overlap. The default stream, NULL,
/// overlaps with none: its work waits for what is on the others, and theirs for it.
#ifndef KJIT_STREAM_H
#define KJIT_STREAM_H

#include <kjit/device.h>

#include <stdbool.h>

/// A point in a stream's work.
typedef struct kjit_event kjit_event;

/// The device owns the stream.
KJIT_API kjit_status kjit_stream_create(kjit_device *device, kjit_stream **out);

/// Wraps a `cudaStream_t` or `CUstream` of the device's context, which must outlive the wrapper and is never
/// destroyed by kjit. If it was made non-blocking, only kjit_stream_wait and kjit_synchronize wait for it.
/// CUDA's default stream, NULL, gives kjit's.
KJIT_API kjit_status kjit_stream_borrow(kjit_device *device, void *native, kjit_stream **out);

/// The stream's `cudaStream_t`. NULL for the default stream, and on the emulator.
KJIT_API void *kjit_stream_native(const kjit_stream *stream);

/// Work on the stream still runs, and a recording is dropped. NULL is harmless.
KJIT_API void kjit_stream_destroy(kjit_stream *stream);

/// Waits for the work on `stream`.
KJIT_API kjit_status kjit_stream_wait(kjit_device *device, kjit_stream *stream);

/// Says, without waiting, whether the work on `stream` is done.
KJIT_API kjit_status kjit_stream_query(kjit_device *device, kjit_stream *stream, bool *done);

/// Holds later work on `stream` until the work now on `earlier`, or up to `event`, is done.
/// `earlier` and `event` may be another device's.
KJIT_API kjit_status kjit_stream_after(kjit_device *device, kjit_stream *stream, kjit_stream *earlier);
KJIT_API kjit_status kjit_stream_after_event(kjit_device *device, kjit_stream *stream, kjit_event *event);

/// The device owns the event. Until it is recorded, it counts as done.
KJIT_API kjit_status kjit_event_create(kjit_device *device, kjit_event **out);

/// NULL is harmless.
KJIT_API void kjit_event_destroy(kjit_event *event);

/// Places the event after the work now on `stream`, in place of where it was.
KJIT_API kjit_status kjit_event_record(kjit_event *event, kjit_stream *stream);

KJIT_API kjit_status kjit_event_wait(kjit_event *event);
KJIT_API kjit_status kjit_event_query(kjit_event *event, bool *done);

/// Waits for two recorded events of one device, and gives the time from `start` to `end`.
KJIT_API kjit_status kjit_event_elapsed(kjit_event *start, kjit_event *end, double *seconds);

#endif
