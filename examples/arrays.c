// An array goes to the device, across it and back. Then a matrix keeps its two sides in step.
#include <kjit/kjit.h>

enum { COUNT = 1000 };

static bool round_trip(kjit_device *gpu) {
    int sent[COUNT], received[COUNT], *first, *second;
    for (int i = 0; i < COUNT; i++) sent[i] = 4 + i;
    KJIT_CHECK(kjit_upload(gpu, &first, sent, COUNT));
    KJIT_CHECK(kjit_alloc(gpu, &second, COUNT));
    KJIT_CHECK(kjit_copy(gpu, second, first, COUNT));
    KJIT_CHECK(kjit_copy(gpu, received, second, COUNT));
    for (int twice = 0; twice < 2; twice++) { // Freeing clears the pointer, so the second time does nothing.
        KJIT_CHECK(kjit_free(gpu, &first));
        KJIT_CHECK(kjit_free(gpu, &second));
    }
    for (int i = 0; i < COUNT; i++)
        if (received[i] != 4 + i) return false;
    return true;
}

static bool matrix(kjit_device *gpu) {
    kjit_matrix *m;
    float *host, *twin;
    KJIT_CHECK(kjit_matrix_create(gpu, float, 2, 3, &m));
    KJIT_CHECK(kjit_matrix_host(m, KJIT_OVERWRITE, &host));
    for (int i = 0; i < 6; i++) host[i] = (float)i;
    KJIT_CHECK(kjit_matrix_device(m, KJIT_MODIFY, &twin)); // Uploads.
    KJIT_CHECK(kjit_copy(gpu, twin, twin + 3, 3));         // The second row over the first.
    KJIT_CHECK(kjit_matrix_clear_device(m));               // Downloads, since the device is newer.
    KJIT_CHECK(kjit_matrix_host(m, KJIT_READ, &host));
    if (kjit_matrix_clear_device(m) == KJIT_OK) return false;
    printf("clearing again: %s\n", kjit_last_error());
    return host[0] == 3 && host[2] == 5 && kjit_matrix_describe(m)->state == KJIT_MATRIX_HOST_ONLY;
}

int main(void) {
    kjit_device *gpu;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(kjit_device_reset(gpu));
    bool right = round_trip(gpu);
    KJIT_CHECK(kjit_device_reset(gpu));
    right = right && matrix(gpu);
    kjit_device_close(gpu);
    puts(right ? "right" : "WRONG");
    return !right;
}
