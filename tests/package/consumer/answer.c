#include "answer.kjit.h"

int main(void) {
    kjit_device *gpu;
    kjit_module *module;
    int *out, got;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(answer_load(gpu, NULL, &module));
    KJIT_CHECK(kjit_alloc(gpu, &out, 1));
    KJIT_CHECK(answer_get(module, KJIT_CONFIG(.threads = {1}), out));
    KJIT_CHECK(kjit_copy(gpu, &got, out, 1));
    printf("%d\n", got);
    kjit_device_close(gpu);
}
