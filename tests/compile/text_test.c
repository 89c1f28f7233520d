// Source files as people save them: encodings, marks and line ends.
#include "compile/inputs/text.h"

#include "support/test.h"

#define BYTES(literal) \
    { literal, sizeof(literal) - 1 }
#define MARK "\xEF\xBB\xBF"

static struct arena arena;

static const struct bytes savings[] = {
    BYTES(MARK "x \\\ny\n"),   BYTES("x \\\r\ny\r\n"),     BYTES("x \\\ry\r"),
    BYTES(MARK "x \\\r\ny\n"), BYTES("x \\\n" MARK "y\n"), BYTES("x \\\r\ny\r\n\x1A"),
};

TEST_EACH(every_way_of_saving_gives_one_text, savings) {
    struct bytes clean;
    OK(kjit_text_clean(&arena, "a.cu", savings[_i], &clean));
    ck_assert_str_eq(clean.data, "x \\\ny\n");
    ck_assert_uint_eq(clean.size, 6);
}

TEST(clean_text_is_not_copied) {
    struct bytes raw = BYTES("// gr\xF6\xDF"
                             "e\nputs(\"" MARK "\")"),
                 clean;
    OK(kjit_text_clean(&arena, "a.cu", raw, &clean));
    ck_assert_ptr_eq(clean.data, raw.data);
    ck_assert_uint_eq(clean.size, raw.size);
}

static const struct {
    struct bytes raw;
    const char *message;
} refusals[] = {
    {BYTES("\xFF\xFE/\0/\0"), "a.cu is encoded in UTF-16"},
    {BYTES("\xFE\xFF\0/\0/"), "a.cu is encoded in UTF-16"},
    {BYTES("/\0/\0"), "UTF-16"},
    {BYTES("\0/\0/"), "UTF-16"},
    {BYTES("\xFF\xFE\0\0/\0\0\0"), "UTF-32"},
    {BYTES("\0\0\xFE\xFF\0\0\0/"), "UTF-32"},
    {BYTES("/\0\0\0/\0\0\0"), "UTF-32"},
    {BYTES("\0\0\0/\0\0\0/"), "UTF-32"},
    {BYTES("one\r\ntwo\rthree\0"), "a.cu:3: a NUL byte"},
    {BYTES("\0"), "a.cu:1: a NUL byte"},
};

TEST_EACH(what_the_compiler_would_cut_short_is_refused, refusals) {
    struct bytes clean;
    FAILS(kjit_text_clean(&arena, "a.cu", refusals[_i].raw, &clean), KJIT_ERROR_COMPILE,
          refusals[_i].message);
}
