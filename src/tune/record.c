// A record is a mark, a size, a checksum and a body. A reader searches for the mark, so it passes over a torn
// record and finds the next.
#include "tune/record.h"

#include "image/codec.h"

static const char MARK[] = "\x89kjt";
enum { MARK_SIZE = sizeof MARK - 1, MOST_BODY_BYTES = 1 << 20 };

enum failure_kind kjit_failure_kind(kjit_status status) {
    switch (status) {
    case KJIT_ERROR_RESOURCES:
    case KJIT_ERROR_UNSUPPORTED: return FAILURE_RUN;
    case KJIT_ERROR_OUT_OF_MEMORY:
    case KJIT_ERROR_TIMEOUT:
    case KJIT_ERROR_FILE:
    case KJIT_ERROR_DRIVER:
    case KJIT_ERROR_UNAVAILABLE: return FAILURE_PASSING;
    default: return FAILURE_CALLER;
    }
}

static void code_state(struct codec *codec, void *item) {
    kjit_code_digest(codec, item);
}

static void code_body(struct codec *codec, struct journal_record *record) {
    uint64_t cost;
    memcpy(&cost, &record->cost, sizeof cost);
    CODE_NUMBER(codec, record->kind, 1);
    kjit_code_strings(codec, &record->values);
    struct digest *digests[] = {&record->driver, &record->check, &record->reference,
                                &record->space,  &record->state, &record->headers};
    for (size_t i = 0; i < COUNT_OF(digests); i++) kjit_code_digest(codec, digests[i]);
    CODE_NUMBER(codec, record->is_checked, 1);
    CODE_NUMBER(codec, record->is_finalist, 1);
    CODE_NUMBER(codec, record->outcome, 1);
    CODE_NUMBER(codec, record->failure, 1);
    CODE_NUMBER(codec, cost, 8);
    memcpy(&record->cost, &cost, sizeof cost);
    kjit_code_string(codec, &record->reason);
    CODE_NUMBER(codec, record->footprint.registers, 4);
    CODE_NUMBER(codec, record->footprint.local_bytes, 4);
    CODE_NUMBER(codec, record->footprint.occupancy_percent, 1);
    CODE_LIST(codec, &record->other_states, code_state);
    if (kjit_codec_reading(codec)) record->is_old = !codec->in.size;
    if (record->is_old) return;
    CODE_NUMBER(codec, record->is_confirmed, 1);
    CODE_NUMBER(codec, record->is_provisional, 1);
    CODE_NUMBER(codec, record->time_limit_ms, 8);
    kjit_code_digest(codec, &record->family);
    for (size_t i = 0; i < sizeof record->sketch.buckets; i++)
        CODE_NUMBER(codec, record->sketch.buckets[i], 1);
}

kjit_status kjit_record_write(const struct journal_record *record, struct buffer *out) {
    struct codec body = {0}, head = {.out = *out};
    struct journal_record copy = *record;
    code_body(&body, &copy);
    struct digest digest = kjit_digest(body.out.data, body.out.size);
    kjit_buffer_add(&head.out, MARK, MARK_SIZE);
    kjit_code_number(&head, body.out.size, 4);
    kjit_code_digest(&head, &digest);
    kjit_buffer_add(&head.out, body.out.data, body.out.size);
    *out = head.out;
    bool failed = body.out.failed || head.out.failed;
    kjit_buffer_free(&body.out);
    return failed ? FAIL_NO_MEMORY() : KJIT_OK;
}

kjit_status kjit_record_read(struct arena *arena, struct bytes *bytes, struct journal_record **out) {
    *out = NULL;
    for (const char *mark; (mark = memmem(bytes->data, bytes->size, MARK, MARK_SIZE));) {
        *bytes = (struct bytes){mark + MARK_SIZE, bytes->size - (size_t)(mark - bytes->data) - MARK_SIZE};
        struct codec head = {.arena = arena, .in = *bytes};
        struct digest digest;
        uint64_t size = kjit_code_number(&head, 0, 4);
        kjit_code_digest(&head, &digest);
        struct codec body = {.arena = arena, .in = kjit_codec_take(&head, size)};
        if (head.malformed || size > MOST_BODY_BYTES ||
            !kjit_digest_equal(digest, kjit_digest(body.in.data, body.in.size)))
            continue;
        *bytes = head.in;
        struct journal_record *record = kjit_arena_alloc(arena, 1, sizeof *record);
        if (record) code_body(&body, record);
        if (!record || body.out_of_memory) return FAIL_NO_MEMORY();
        bool has_outcome = record->outcome >= KJIT_OUTCOME_OK && record->outcome <= KJIT_OUTCOME_FAILED;
        if (body.malformed || (record->kind >= RECORD_RESULT && !has_outcome)) continue;
        *out = record;
        break;
    }
    return KJIT_OK;
}
