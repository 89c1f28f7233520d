// Arenas, buffers and the other containers.
#include "support/test.h"

#include "base/buffer.h"
#include "base/map.h"

TEST(vector_keeps_its_items_as_it_grows) {
    struct arena arena = {0};
    VECTOR(int) numbers = {0};
    for (int i = 0; i < 5000; i++) ck_assert(PUSH(&arena, &numbers, 3 * i));
    ck_assert_uint_eq(numbers.count, 5000);
    for (int i = 0; i < 5000; i++) ck_assert_int_eq(numbers.items[i], 3 * i);
    kjit_arena_free(&arena);
}

TEST(arena_aligns_and_refuses_overflow) {
    struct arena arena = {0};
    ck_assert_str_eq(kjit_arena_format(&arena, "%s-%d", "a", 7), "a-7");
    ck_assert_uint_eq((uintptr_t)kjit_arena_alloc(&arena, 1, 3) % 16, 0);
    ck_assert_ptr_null(kjit_arena_alloc(&arena, SIZE_MAX / 2, 4));
    ck_assert_ptr_null(kjit_arena_alloc(&arena, SIZE_MAX, 1));
    kjit_arena_free(&arena);
}

TEST(map_finds_what_was_put) {
    struct arena arena = {0};
    struct map map = {0};
    ck_assert_ptr_null(kjit_map_get(&map, "a", 1));
    for (int i = 0; i < 2000; i++) {
        char *key = kjit_arena_format(&arena, "key%d", i % 1000);
        ck_assert(kjit_map_put(&arena, &map, key, strlen(key), kjit_arena_format(&arena, "%d", i)));
    }
    ck_assert_uint_eq(map.count, 1000);
    ck_assert_str_eq(kjit_map_get(&map, "key417", 6), "1417");
    ck_assert_str_eq(kjit_map_get(&map, "key417", 5), "1041");
    ck_assert_ptr_null(kjit_map_get(&map, "key1000", 7));
    kjit_arena_free(&arena);
}

TEST(buffer_remembers_a_failure) {
    struct arena arena = {0};
    struct buffer buffer = {0};
    struct bytes out;
    kjit_buffer_text(&buffer, "n=");
    kjit_buffer_format(&buffer, "%0100d", 5);
    OK(kjit_buffer_finish(&buffer, &arena, &out));
    ck_assert_str_eq(out.data, test_format("n=%0100d", 5));
    kjit_buffer_add(&buffer, "", SIZE_MAX / 2);
    kjit_buffer_text(&buffer, "later");
    FAILS(kjit_buffer_finish(&buffer, &arena, &out), KJIT_ERROR_OUT_OF_MEMORY, "out of host memory");
    kjit_arena_free(&arena);
}
