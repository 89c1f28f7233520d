// Reads the failure records that the device wrote, and formats each value by its type.
#include "testing/failures.h"

#include "base/base.h"

// The device wrote these, so they are not trusted to end.
#define TEXT(array) (int)sizeof(array), (array)

static void add_value(struct buffer *text, const struct kjit_test_value *value) {
    switch (value->kind) {
    case KJIT_TEST_SIGNED: kjit_buffer_format(text, "%lld", (long long)value->integer); break;
    case KJIT_TEST_UNSIGNED: kjit_buffer_format(text, "%llu", value->integer); break;
    case KJIT_TEST_FLOAT: kjit_buffer_format(text, "%.9g", value->real); break;
    case KJIT_TEST_DOUBLE: kjit_buffer_format(text, "%.17g", value->real); break;
    case KJIT_TEST_POINTER: kjit_buffer_format(text, "%#llx", value->integer); break;
    default:
        kjit_buffer_text(text, "bytes");
        for (unsigned i = 0; i < value->size && i < sizeof value->bytes; i++)
            kjit_buffer_format(text, " %02x", value->bytes[i]);
        if (value->size > sizeof value->bytes) kjit_buffer_text(text, " ...");
    }
}

static void add_failure(struct buffer *text, const struct kjit_test_failure *failure) {
    const struct kjit_test_site *site = &failure->site;
    bool near = failure->value_count == 3;
    kjit_buffer_format(text, "%.*s:%d: block (%u, %u, %u), thread (%u, %u, %u): KJIT_EXPECT%s(%.*s): ",
                       TEXT(site->file), site->line, failure->block[0], failure->block[1], failure->block[2],
                       failure->thread[0], failure->thread[1], failure->thread[2],
                       near                   ? "_NEAR"
                       : failure->value_count ? "_EQ"
                                              : "",
                       TEXT(site->text));
    if (!failure->value_count) {
        kjit_buffer_text(text, "it is false");
        return;
    }
    add_value(text, &failure->values[0]);
    kjit_buffer_text(text, " is not ");
    if (near) kjit_buffer_format(text, "within %g of ", failure->values[2].real);
    add_value(text, &failure->values[1]);
}

kjit_status kjit_test_failures(const struct kjit_test_channel *channel) {
    if (!channel->failure_count) return KJIT_OK;
    struct buffer text = {0};
    for (unsigned i = 0; i < channel->failure_count && i < KJIT_TEST_FAILURES; i++) {
        if (i) kjit_buffer_text(&text, "\n");
        add_failure(&text, &channel->failures[i]);
    }
    if (channel->failure_count > KJIT_TEST_FAILURES)
        kjit_buffer_format(&text, "\nand %llu more", channel->failure_count - KJIT_TEST_FAILURES);
    kjit_set_error("%s", kjit_buffer_string(&text));
    kjit_buffer_free(&text);
    return EXPECTATION_FAILED;
}

kjit_status kjit_test_fail_at(const struct kjit_test_site *site, kjit_status status, const char *reason) {
    return FAIL(status, "%.*s:%d: %s", TEXT(site->file), site->line, reason);
}
