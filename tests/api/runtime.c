// Uses each public name for memory, streams and operations, as a user's program would.
// It is as it was for 0.1.0. Change it only with an upgrade step in CHANGELOG.md.
#include "expect.h"

#include <kjit/complex.h>

static void use_memory(kjit_device *gpu, kjit_stream *stream) {
    int host[4] = {1, 2, 3, 4}, *a, *b, *pinned;
    size_t free_bytes, total_bytes;
    KJIT_CHECK(kjit_upload(gpu, &a, host, 4));
    KJIT_CHECK(kjit_alloc_pinned(gpu, &pinned, 4));
    KJIT_CHECK(kjit_alloc_async(gpu, &b, 4, stream));
    KJIT_CHECK(kjit_zero(gpu, a, 1));
    KJIT_CHECK(kjit_zero_async(gpu, b, 4, stream));
    KJIT_CHECK(kjit_copy_2d_async(gpu, b, 2, a + 1, 2, 1, 2, stream));
    KJIT_CHECK(kjit_copy_async(gpu, pinned, b, 4, stream));
    KJIT_CHECK(kjit_free_async(gpu, &b, stream));
    KJIT_CHECK(kjit_stream_wait(gpu, stream));
    EXPECT(pinned[0] == 2 && pinned[1] == 0 && pinned[2] == 4 && !b);
    KJIT_CHECK(kjit_copy_2d(gpu, host, 1, a, 2, 1, 2));
    EXPECT(host[0] == 0 && host[1] == 3);
    KJIT_CHECK(kjit_memory_copy(gpu, KJIT_POINTER(host), KJIT_POINTER(a + 3), 1, NULL, true));
    KJIT_CHECK(kjit_memory_info(gpu, &free_bytes, &total_bytes));
    KJIT_CHECK(kjit_free(gpu, &a));
    EXPECT(host[0] == 4 && free_bytes < total_bytes && !a);
    KJIT_CHECK(kjit_free_all(gpu));
    KJIT_CHECK(kjit_free_all_pinned(gpu));
}

static void use_streams(kjit_device *gpu, kjit_stream *stream) {
    kjit_event *start, *end;
    kjit_stream *borrowed;
    bool stream_done, event_done;
    double seconds;
    KJIT_CHECK(kjit_stream_borrow(gpu, kjit_stream_native(stream), &borrowed));
    KJIT_CHECK(kjit_event_create(gpu, &start));
    KJIT_CHECK(kjit_event_create(gpu, &end));
    KJIT_CHECK(kjit_event_record(start, stream));
    KJIT_CHECK(kjit_stream_after_event(gpu, borrowed, start));
    KJIT_CHECK(kjit_stream_after(gpu, stream, borrowed));
    KJIT_CHECK(kjit_event_record(end, stream));
    KJIT_CHECK(kjit_event_wait(end));
    KJIT_CHECK(kjit_event_query(end, &event_done));
    KJIT_CHECK(kjit_stream_query(gpu, stream, &stream_done));
    KJIT_CHECK(kjit_event_elapsed(start, end, &seconds));
    EXPECT(event_done && stream_done && seconds >= 0);
    kjit_event_destroy(start);
    kjit_event_destroy(end);
    kjit_stream_destroy(borrowed);
}

static void use_signals_in_a_graph(kjit_device *gpu, kjit_stream *stream) {
    float *x, *y;
    int16_t *z, host[2];
    kjit_graph *graph;
    KJIT_CHECK(kjit_signal_prepare(gpu, NULL));
    KJIT_CHECK(kjit_alloc(gpu, &x, 2));
    KJIT_CHECK(kjit_alloc(gpu, &y, 2));
    KJIT_CHECK(kjit_alloc(gpu, &z, 2));
    KJIT_CHECK(kjit_graph_begin(stream));
    KJIT_CHECK(kjit_signal_set(gpu, x, 2, 75, stream));
    KJIT_CHECK(kjit_signal_copy(gpu, y, x, 2, stream));
    KJIT_CHECK(kjit_signal_threshold(gpu, y, y, 1, KJIT_GREATER, 5, stream));
    KJIT_CHECK(kjit_signal_convert(gpu, z, y, 2, KJIT_ROUND_NEAREST_EVEN, 1, stream));
    KJIT_CHECK(kjit_graph_end(stream, &graph));
    KJIT_CHECK(kjit_graph_launch(graph, stream));
    KJIT_CHECK(kjit_copy(gpu, host, z, 2));
    EXPECT(host[0] == 2 && host[1] == 38);
    kjit_graph_destroy(graph);
}

static void use_random_numbers_in_a_matrix(kjit_device *gpu) {
    kjit_random *random;
    kjit_matrix *matrix;
    float *x;
    KJIT_CHECK(kjit_matrix_create(gpu, float, 4, 2, &matrix));
    KJIT_CHECK(kjit_matrix_device(matrix, KJIT_OVERWRITE, &x));
    KJIT_CHECK(kjit_random_create(gpu, &(kjit_random_desc){.kind = KJIT_RANDOM_PHILOX, .seed = 1}, &random));
    KJIT_CHECK(kjit_random_seed(random, 2, 0));
    KJIT_CHECK(kjit_random_uniform(random, x, 2, NULL));
    KJIT_CHECK(kjit_random_normal(random, x + 2, 2, -100, 1, NULL));
    KJIT_CHECK(kjit_random_log_normal(random, x + 4, 2, 10, 1, NULL));
    KJIT_CHECK(kjit_random_bits(random, (uint32_t *)(x + 6), 2, NULL));
    KJIT_CHECK(kjit_matrix_host(matrix, KJIT_READ, &x));
    EXPECT(x[0] > 0 && x[0] <= 1 && x[2] < -90 && x[4] > 50);
    KJIT_CHECK(kjit_matrix_clear_device(matrix));
    EXPECT(kjit_matrix_describe(matrix)->state == KJIT_MATRIX_HOST_ONLY);
    kjit_random_destroy(random);
    kjit_matrix_destroy(matrix);
}

static void use_complex_numbers(void) {
    kjit_complex z = kjit_complex_make(3, 4), conjugate = kjit_complex_conjugate(z);
    EXPECT(kjit_complex_abs(z) == 5 && kjit_complex_multiply(z, conjugate).re == 25);
    EXPECT(kjit_complex_add(z, conjugate).re == 6 && kjit_complex_subtract(z, conjugate).im == 8);
    EXPECT(kjit_complex_divide(z, z).re == 1);
}

int main(void) {
    kjit_device *gpu;
    kjit_stream *stream;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(kjit_stream_create(gpu, &stream));
    use_memory(gpu, stream);
    use_streams(gpu, stream);
    use_signals_in_a_graph(gpu, stream);
    use_random_numbers_in_a_matrix(gpu);
    use_complex_numbers();
    kjit_stream_destroy(stream);
    kjit_device_close(gpu);
}
