// Copies and zeroes.
#include "device/queue.h"

#include <kjit/stream.h>

kjit_status kjit_queue_open(struct queue *queue) {
    if (!queue->wait) {
        TRY(kjit_device_stream(queue->device, queue->stream, &queue->handle));
        return kjit_stream_capture(queue->stream, &queue->capture);
    }
    if (!queue->stream) TRY(kjit_device_not_recording(queue->device, "copy or zero without _async"));
    return kjit_device_running_stream(queue->device, queue->stream, "wait", &queue->handle);
}

kjit_status kjit_queue_finish(const struct queue *queue) {
    return queue->wait ? kjit_stream_wait(queue->device, queue->stream) : KJIT_OK;
}

// From the first row's start to the last row's end.
static kjit_status extent(const struct copy *copy, size_t pitch, size_t slice_pitch, size_t *bytes) {
    size_t slices;
    TRY(kjit_byte_count(copy->rows - 1, pitch, bytes));
    TRY(kjit_byte_count(copy->more_slices, slice_pitch, &slices));
    TRY(kjit_byte_count(*bytes + slices, 1, bytes));
    return kjit_byte_count(*bytes + copy->width, 1, bytes);
}

// Rows may interleave, as do those of two tiles of one image.
static bool rows_overlap(const struct copy *copy) {
    size_t rows = copy->rows, count = rows * (copy->more_slices + 1);
    for (size_t i = 0, j = 0; i < count && j < count;) {
        const char *a = (char *)copy->to + i / rows * copy->to_slice_pitch + i % rows * copy->to_pitch,
                   *b = (const char *)copy->from + j / rows * copy->from_slice_pitch +
                        j % rows * copy->from_pitch;
        if (kjit_spans_overlap(a, copy->width, b, copy->width)) return true;
        ++*((uintptr_t)a < (uintptr_t)b ? &i : &j);
    }
    return false;
}

static kjit_status copy_and_wait(kjit_device *device, const struct copy *copy) {
    TRY(device->backend->copy(device->self, copy, NULL));
    return kjit_stream_wait(device, NULL);
}

// Each side is copied by its own device, as between a GPU and the emulator.
static kjit_status copy_through_host(kjit_device *writer, kjit_device *reader, const struct copy *copy) {
    char *staged = malloc(copy->width * copy->rows * (copy->more_slices + 1));
    if (!staged) return FAIL_NO_MEMORY();
    struct copy in = *copy, out = *copy;
    out.from = in.to = staged;
    out.from_pitch = in.to_pitch = copy->width;
    out.from_slice_pitch = in.to_slice_pitch = copy->width * copy->rows;
    kjit_status status = copy_and_wait(reader, &in);
    if (status == KJIT_OK) status = copy_and_wait(writer, &out);
    free(staged);
    return status;
}

static bool needs_other_backend(const kjit_device *device, struct span span) {
    return span.owner && span.on_device && span.owner->backend != device->backend;
}

// A waiting copy sees the earlier work of whichever device owns the memory.
static kjit_status wait_for_owner(const kjit_device *device, struct span span) {
    return span.owner && span.owner != device ? kjit_synchronize(span.owner) : KJIT_OK;
}

kjit_status kjit_queue_capture_side(const struct queue *queue, const void *address, struct span span,
                                    const char *role) {
    if (span.in_other_pool)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "cannot record the copy: %s is pooled memory of another GPU; allocate it with kjit_alloc",
                    role);
    // A graph would keep a pointer into the stack or the heap, with no way to tell when it dangles.
    if (span.on_device ? needs_other_backend(queue->device, span) : !span.reachable)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "cannot record the copy: %s must be this kind of device's memory, or pinned memory "
                    "from kjit_alloc_pinned",
                    role);
    return kjit_capture_needs_memory(queue->capture, queue->device, address);
}

static kjit_status submit(const struct queue *queue, const struct copy *copy, struct span to,
                          struct span from) {
    kjit_device *device = queue->device;
    if (queue->capture) {
        TRY(kjit_queue_capture_side(queue, copy->to, to, "the destination"));
        TRY(kjit_queue_capture_side(queue, copy->from, from, "the source"));
    }
    bool is_peer = to.in_other_pool || from.in_other_pool;
    // A peer copy has device memory on both sides. So between the host and such a pool, its own GPU copies.
    bool is_far = is_peer && !(to.on_device && from.on_device);
    if (is_far && !(to.in_other_pool ? to : from).owner)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s is pooled memory of another GPU; copy it with that GPU's device",
                    to.in_other_pool ? "the destination" : "the source");
    bool staged = is_far || needs_other_backend(device, to) || needs_other_backend(device, from);
    if (queue->wait || staged) {
        TRY(wait_for_owner(device, to));
        TRY(wait_for_owner(device, from));
    }
    if (staged) {
        TRY(kjit_synchronize(device));
        return copy_through_host(to.owner ? to.owner : device, from.owner ? from.owner : device, copy);
    }
    const struct backend *backend = device->backend;
    TRY(kjit_device_passed(device, is_peer
                                       ? backend->copy_peer(device->self, copy, kjit_device_native(to.owner),
                                                            kjit_device_native(from.owner), queue->handle)
                                       : backend->copy(device->self, copy, queue->handle)));
    return kjit_queue_finish(queue);
}

static kjit_status check_and_submit(const struct queue *queue, const struct copy *copy) {
    size_t to_size, from_size;
    struct span to, from;
    TRY(extent(copy, copy->to_pitch, copy->to_slice_pitch, &to_size));
    TRY(extent(copy, copy->from_pitch, copy->from_slice_pitch, &from_size));
    TRY(kjit_span_find(queue->device, queue->stream, copy->to, to_size, "the destination", &to));
    TRY(kjit_span_find(queue->device, queue->stream, copy->from, from_size, "the source", &from));
    if (kjit_spans_overlap(copy->to, to_size, copy->from, from_size) && rows_overlap(copy))
        return FAIL(KJIT_ERROR_ARGUMENT, "the source and the destination overlap");
    return submit(queue, copy, to, from);
}

kjit_status kjit_memory_copy_trusted(kjit_device *device, void *to, const void *from, size_t size,
                                     const void *trusted) {
    struct span to_span = {.reachable = true, .on_device = true}, from_span = to_span;
    TRY(to == trusted ? kjit_span_find(device, NULL, from, size, "the source", &from_span)
                      : kjit_span_find(device, NULL, to, size, "the destination", &to_span));
    if (kjit_spans_overlap(to, size, from, size))
        return FAIL(KJIT_ERROR_ARGUMENT, "the source and the destination overlap");
    return submit(&(struct queue){device, .wait = true}, &(struct copy){to, from, .width = size, .rows = 1},
                  to_span, from_span);
}

kjit_status kjit_memory_write_now(kjit_device *device, void *to, const void *from, size_t size) {
    void *side;
    TRY(device->backend->side_stream(device->self, &side));
    TRY(device->backend->copy(device->self, &(struct copy){to, from, .width = size, .rows = 1}, side));
    return kjit_device_passed(device, device->backend->stream_wait(device->self, side));
}

// Checks one side's pitches, and turns them from elements into bytes.
static kjit_status settle_pitches(const struct copy *copy, size_t element_size, const char *role,
                                  size_t *pitch, size_t *slice_pitch) {
    size_t width = copy->width / element_size, slice;
    if (copy->rows == 1) *pitch = width;
    if (*pitch < width)
        return FAIL(KJIT_ERROR_ARGUMENT, "the %s's pitch, %zu, is less than the width, %zu", role, *pitch,
                    width);
    TRY(kjit_byte_count(copy->rows - 1, *pitch, &slice));
    if (!copy->more_slices)
        *slice_pitch = 0;
    else if (*slice_pitch < slice + width)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "the %s's slice pitch, %zu, is less than the %zu elements that a slice spans", role,
                    *slice_pitch, slice + width);
    TRY(kjit_byte_count(*pitch, element_size, pitch));
    return kjit_byte_count(*slice_pitch, element_size, slice_pitch);
}

kjit_status kjit_memory_copy_3d(kjit_device *device, kjit_pointer to, size_t to_pitch, size_t to_slice_pitch,
                                kjit_pointer from, size_t from_pitch, size_t from_slice_pitch, size_t width,
                                size_t rows, size_t slices, kjit_stream *stream, bool wait) {
    REQUIRE_FOR(wait ? "kjit_copy_3d" : "kjit_copy_3d_async", device);
    struct queue queue = {device, stream, .wait = wait};
    size_t element_size;
    TRY(kjit_pointers_check_copy(to, from, &element_size));
    TRY(kjit_queue_open(&queue));
    if (width == 0 || rows == 0 || slices == 0) return KJIT_OK;
    struct copy copy = {(void *)to.address, from.address,     to_pitch,  from_pitch, 0, rows,
                        to_slice_pitch,     from_slice_pitch, slices - 1};
    TRY(kjit_byte_count(width, element_size, &copy.width));
    TRY(settle_pitches(&copy, element_size, "destination", &copy.to_pitch, &copy.to_slice_pitch));
    TRY(settle_pitches(&copy, element_size, "source", &copy.from_pitch, &copy.from_slice_pitch));
    // Slices of one row are rows, of which one call to the driver takes any number.
    if (rows == 1 && slices > 1)
        copy = (struct copy){copy.to,    copy.from,     copy.to_slice_pitch, copy.from_slice_pitch,
                             copy.width, .rows = slices};
    return check_and_submit(&queue, &copy);
}

kjit_status kjit_memory_copy_2d(kjit_device *device, kjit_pointer to, size_t to_pitch, kjit_pointer from,
                                size_t from_pitch, size_t width, size_t rows, kjit_stream *stream,
                                bool wait) {
    REQUIRE_FOR(wait ? "kjit_copy_2d" : "kjit_copy_2d_async", device);
    return kjit_memory_copy_3d(device, to, to_pitch, 0, from, from_pitch, 0, width, rows, 1, stream, wait);
}

kjit_status kjit_memory_copy(kjit_device *device, kjit_pointer to, kjit_pointer from, size_t count,
                             kjit_stream *stream, bool wait) {
    REQUIRE_FOR(wait ? "kjit_copy" : "kjit_copy_async", device);
    return kjit_memory_copy_2d(device, to, count, from, count, count, 1, stream, wait);
}

kjit_status kjit_memory_upload(kjit_device *device, void **out, kjit_type type, kjit_pointer from,
                               size_t count) {
    REQUIRE_FOR("kjit_upload", out);
    kjit_variable_write(out, NULL);
    REQUIRE_FOR("kjit_upload", device);
    type.flags &= (uint16_t)~KJIT_TYPE_CONST; // It may be const from here on.
    size_t element_size;
    TRY(kjit_pointers_check_copy((kjit_pointer){NULL, type}, from, &element_size));
    TRY(kjit_device_not_recording(device, "upload"));
    size_t size;
    TRY(kjit_byte_count(count, element_size, &size));
    void *memory;
    TRY(kjit_memory_alloc(device, &memory, (kjit_type){0}, size, KJIT_MEMORY_DEVICE, NULL));
    kjit_status status = kjit_memory_copy(device, (kjit_pointer){memory, type}, from, count, NULL, true);
    if (status != KJIT_OK)
        kjit_memory_release_held(device, &memory);
    else
        kjit_variable_write(out, memory);
    return status;
}

kjit_status kjit_memory_zero(kjit_device *device, kjit_pointer to, size_t count, kjit_stream *stream,
                             bool wait) {
    REQUIRE_FOR(wait ? "kjit_zero" : "kjit_zero_async", device);
    struct queue queue = {device, stream, .wait = wait};
    size_t size;
    TRY(kjit_pointer_check_writable(to));
    TRY(kjit_byte_count(count, kjit_element_size(to.type), &size));
    TRY(kjit_queue_open(&queue));
    if (size == 0) return KJIT_OK;
    TRY(kjit_span_check_elements(device, stream, to.address, size, 1, "the destination"));
    if (queue.capture) TRY(kjit_capture_needs_memory(queue.capture, device, to.address));
    TRY(device->backend->zero(device->self, (void *)to.address, size, queue.handle));
    return kjit_queue_finish(&queue);
}
