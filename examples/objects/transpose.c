// Transposes a matrix with bulk copies (TMA). The tensor maps take care of the edges, so the kernel has no
// bounds.
#include <kjit/kjit.h>

enum { ROWS = 100, COLUMNS = 204, TILE = 32 };

int main(void) {
    static float matrix[ROWS][COLUMNS], transposed[COLUMNS][ROWS];
    const size_t count = sizeof matrix / sizeof(float);
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++) matrix[i][j] = (float)(i * 1000 + j);

    kjit_device *gpu;
    kjit_module *mod;
    kjit_tensor_map *from_map, *to_map;
    float *from, *to;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.path = EXAMPLE_DIR "/transpose.cu"}, &mod));
    KJIT_CHECK(kjit_upload(gpu, &from, matrix[0], count));
    KJIT_CHECK(kjit_alloc(gpu, &to, count));
    KJIT_CHECK(kjit_tensor_map_create(
        gpu, from, &(kjit_tensor_map_desc){.shape = {COLUMNS, ROWS}, .box = {TILE, TILE}}, &from_map));
    KJIT_CHECK(kjit_tensor_map_create(
        gpu, to, &(kjit_tensor_map_desc){.shape = {ROWS, COLUMNS}, .box = {TILE, TILE}}, &to_map));
    KJIT_CHECK(kjit_launch(mod, "transpose", KJIT_CONFIG(.threads = {COLUMNS, ROWS}, .block = {TILE, TILE}),
                           to_map, from_map));
    KJIT_CHECK(kjit_copy(gpu, transposed[0], to, count));
    kjit_device_close(gpu);

    int wrong = 0;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++) wrong += transposed[j][i] != matrix[i][j];
    printf("%d of %zu elements are wrong\n", wrong, count);
    return wrong != 0;
}
