// Reads the failure records that the device wrote, and formats each value by its type.
#include "testing/failures.h"

#include "base/base.h"
#include "frame/memory.h"
#include "image/names.h"

// The device wrote these, so they are not trusted to end.
#define TEXT(array) (int)sizeof(array), (array)

// A kernel's __FILE__ is a short name, and an editor needs the path.
static void add_site(struct buffer *text, const kjit_image *image, const struct kjit_test_site *site) {
    struct arena arena = {0};
    struct file_names names;
    const char *name = kjit_text(&arena, "%.*s", TEXT(site->__file));
    const struct named_file *file =
        kjit_names_of_image(&names, &arena, image) == KJIT_OK ? kjit_names_find(&names, name) : NULL;
    kjit_buffer_format(text, "%s:%d: ", file ? file->path : name, site->__line);
    kjit_arena_free(&arena);
}

static void add_value(struct buffer *text, const struct kjit_test_value *value) {
    switch (value->__kind) {
    case KJIT_TEST_SIGNED: kjit_buffer_format(text, "%lld", (long long)value->__integer); break;
    case KJIT_TEST_UNSIGNED: kjit_buffer_format(text, "%llu", value->__integer); break;
    case KJIT_TEST_FLOAT: kjit_buffer_format(text, "%.9g", value->__number); break;
    case KJIT_TEST_DOUBLE: kjit_buffer_format(text, "%.17g", value->__number); break;
    case KJIT_TEST_POINTER: kjit_buffer_format(text, "%#llx", value->__integer); break;
    default:
        kjit_buffer_text(text, "bytes");
        for (unsigned i = 0; i < value->__size && i < sizeof value->__bytes; i++)
            kjit_buffer_format(text, " %02x", value->__bytes[i]);
        if (value->__size > sizeof value->__bytes) kjit_buffer_text(text, " ...");
    }
}

static void add_array_failure(struct buffer *text, const struct kjit_test_failure *failure) {
    if (failure->__length < 0) {
        kjit_buffer_format(text, "an array cannot have %lld elements", failure->__length);
        return;
    }
    kjit_buffer_format(text, "at index %lld, ", failure->__index);
    add_value(text, &failure->__values[0]);
    kjit_buffer_format(text, " is not within a relative %g", failure->__values[2].__number);
    if (failure->__values[3].__number != 0)
        kjit_buffer_format(text, " plus %g", failure->__values[3].__number);
    kjit_buffer_text(text, " of ");
    add_value(text, &failure->__values[1]);
    kjit_buffer_format(text, "; %lld of %lld differ", failure->__differing, failure->__length);
}

static void add_failure(struct buffer *text, const struct kjit_test_failure *failure) {
    enum { IS_TRUE = 0, ARE_EQUAL = 2, ARE_NEAR = 3, ARRAYS_ARE_NEAR = 4 };
    const unsigned kind = failure->__value_count;
    const char *suffix = kind == ARRAYS_ARE_NEAR ? "_ARRAY_NEAR"
                         : kind == ARE_NEAR      ? "_NEAR"
                         : kind == ARE_EQUAL     ? "_EQ"
                                                 : "";
    const unsigned *block = failure->__block, *thread = failure->__thread_id;
    kjit_buffer_format(text, "block (%u, %u, %u), thread (%u, %u, %u): KJIT_EXPECT%s(%.*s): ", block[0],
                       block[1], block[2], thread[0], thread[1], thread[2], suffix,
                       TEXT(failure->__site.__text));
    if (kind == IS_TRUE) {
        kjit_buffer_text(text, "it is false");
    } else if (kind == ARRAYS_ARE_NEAR) {
        add_array_failure(text, failure);
    } else {
        add_value(text, &failure->__values[0]);
        kjit_buffer_text(text, " is not ");
        if (kind == ARE_NEAR) kjit_buffer_format(text, "within %g of ", failure->__values[2].__number);
        add_value(text, &failure->__values[1]);
    }
}

kjit_status kjit_test_failures(const kjit_image *image, const struct kjit_test_channel *channel) {
    if (!channel->__failure_count) return KJIT_OK;
    struct buffer text = {0};
    for (unsigned i = 0; i < channel->__failure_count && i < KJIT_TEST_FAILURES; i++) {
        if (i) kjit_buffer_text(&text, "\n");
        add_site(&text, image, &channel->__failures[i].__site);
        add_failure(&text, &channel->__failures[i]);
    }
    if (channel->__failure_count > KJIT_TEST_FAILURES)
        kjit_buffer_format(&text, "\nand %llu more", channel->__failure_count - KJIT_TEST_FAILURES);
    kjit_set_error("%s", kjit_buffer_string(&text));
    kjit_buffer_free(&text);
    return EXPECTATION_FAILED;
}

kjit_status kjit_test_fail_at(const kjit_image *image, const struct kjit_test_site *site,
                              kjit_status status) {
    struct buffer text = {0};
    add_site(&text, image, site);
    kjit_set_error("%s%s", kjit_buffer_string(&text), kjit_last_error());
    kjit_buffer_free(&text);
    return status;
}
