// Holds the sorts to qsort. Each size of key and value is a module that takes a second to build, so the
// emulator gets few of them.
#include "ops/algorithm/fixture.h"

#include <math.h>

struct entry {
    long double key;
    size_t place;
};

static int compare_entries(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->place > b->place) - (a->place < b->place);
}

struct sort_case {
    kjit_kind kind;
    size_t key_size, value_size, tile;
};

// Random bits, or few distinct keys. A floating key is finite and not zero.
static long double make_key(struct sort_case it, bool is_skewed, void *key) {
    uint64_t bits = is_skewed ? next_random() % 3 * 0x0101010101010101 + 7 : next_random();
    int shift = 64 - 8 * (int)it.key_size;
    float narrow = (float)(int)bits + 0.5f;
    double wide = (double)(int64_t)bits + 0.5;
    memcpy(key,
           it.kind != KJIT_KIND_FLOAT ? (void *)&bits
           : it.key_size == 4         ? (void *)&narrow
                                      : &wide,
           it.key_size);
    if (it.kind == KJIT_KIND_FLOAT) return it.key_size == 4 ? narrow : wide;
    return it.kind == KJIT_KIND_SIGNED ? (long double)((int64_t)(bits << shift) >> shift)
                                       : (long double)(bits << shift >> shift);
}

static kjit_operand array_of(void *const *address, kjit_kind kind, size_t size) {
    return (kjit_operand){.arg = {address, {KJIT_KIND_POINTER, (uint8_t)kind, 0, sizeof *address, size}}};
}

static void check_sort(struct sort_case it, size_t n, kjit_order order, bool is_skewed) {
    kjit_device *gpu = test_device();
    size_t size = it.key_size + it.value_size;
    char *given = calloc(2 * n + 1, size), *given_values = given + n * it.key_size, *got = given + n * size;
    struct entry *entries = calloc(n + 1, sizeof *entries);
    for (size_t i = 0; i < n; i++)
        entries[i] = (struct entry){make_key(it, is_skewed, given + i * it.key_size) * (order ? -1 : 1), i};
    for (size_t i = 0; i < n * it.value_size; i++) given_values[i] = (char)next_random();
    void *keys, *values;
    OK(kjit_upload(gpu, &keys, (void *)given, n * it.key_size));
    OK(kjit_upload(gpu, &values, (void *)given_values, n * it.value_size));
    const kjit_operand arrays[] = {array_of(&keys, it.kind, it.key_size),
                                   array_of(&values, KJIT_KIND_STRUCT, it.value_size)};
    size_t count = it.value_size ? 2 : 1;
    OK(kjit_sort_args(gpu, NULL, n, order, count, arrays, count));
    OK(kjit_copy(gpu, got, keys, n * it.key_size));
    OK(kjit_copy(gpu, got + n * it.key_size, values, n * it.value_size));
    qsort(entries, n, sizeof *entries, compare_entries);
    for (size_t i = 0; i < n; i++) {
        size_t from = entries[i].place;
        HOLDS(!memcmp(got + i * it.key_size, given + from * it.key_size, it.key_size), n, i);
        HOLDS(!memcmp(got + n * it.key_size + i * it.value_size, given_values + from * it.value_size,
                      it.value_size),
              n, i);
    }
    OK(kjit_free(gpu, &keys));
    OK(kjit_free(gpu, &values));
    free(entries);
    free(given);
}

static void check_sorts(struct sort_case it) {
    const size_t counts[] = {0, 1, 2, 385, it.tile, it.tile + 1, 2 * it.tile - 1};
    for (size_t k = 0; k < sizeof counts / sizeof *counts; k++) check_sort(it, counts[k], k % 2, k % 3 == 0);
    for (size_t k = 0; on_gpu() && k < 24; k++) check_sort(it, (k + 1) * 1024 + k % 3 - 1, k % 2, k % 5 == 0);
    for (size_t k = 0; on_gpu() && k < 2; k++) check_sort(it, 400000 + next_random() % it.tile, k, k);
}

static const struct sort_case few[] = {{KJIT_KIND_SIGNED, 2, 4, 384 * 22},
                                       {KJIT_KIND_UNSIGNED, 1, 20, 384 * 22}};

DEVICE_TEST_EACH(pairs_are_sorted_stably_in_either_order, few) {
    watched_device();
    check_sorts(few[_i]);
    EXPECT_NVRTC_ALONE();
}

static const struct sort_case more[] = {
    {KJIT_KIND_FLOAT, 4, 0, 384 * 24},   {KJIT_KIND_SIGNED, 4, 4, 384 * 22},
    {KJIT_KIND_FLOAT, 8, 0, 384 * 16},   {KJIT_KIND_UNSIGNED, 8, 8, 384 * 12},
    {KJIT_KIND_SIGNED, 8, 3, 384 * 17},  {KJIT_KIND_UNSIGNED, 4, 16, 384 * 9},
    {KJIT_KIND_UNSIGNED, 1, 0, 384 * 24}};

GPU_TEST(keys_and_values_of_each_size_are_sorted) {
    for (size_t i = 0; i < sizeof more / sizeof *more; i++) check_sorts(more[i]);
}

DEVICE_TEST(nans_sort_last_and_minus_zero_before_zero) {
    const float sorted[] = {-INFINITY, -1, -0x1p-149f, -0.0f, 0, 0x1p-149f, 2, INFINITY, NAN, -NAN};
    float *x = (float *)shared_memory(11 * sizeof *x) + 1;
    for (int i = 0; i < 10; i++) x[i] = sorted[i * 7 % 10];
    OK(kjit_sort(test_device(), NULL, 10, x));
    OK(kjit_synchronize(test_device()));
    SAME_BYTES(x, sorted, sizeof sorted);
    OK(kjit_sort_descending(test_device(), NULL, 10, x));
    OK(kjit_synchronize(test_device()));
    for (int i = 0; i < 10; i++) SAME_BYTES(&x[i], &sorted[9 - i], sizeof *x);
}

DEVICE_TEST(halves_sort_by_value) {
    uint16_t *keys = shared_memory(4 * sizeof *keys);
    int *values = shared_memory(4 * sizeof *values);
    memcpy(keys, (uint16_t[]){0xfe00, 0x3c00, 0xc000, 0xfc00},
           4 * sizeof *keys); // -NaN, 1, -2 and -infinity.
    for (int i = 0; i < 4; i++) values[i] = i;
    OK(kjit_sort_pairs(test_device(), NULL, 4, KJIT_AS(keys, __half), values));
    OK(kjit_synchronize(test_device()));
    SAME_BYTES(values, ((int[]){3, 2, 1, 0}), 4 * sizeof *values);
}
