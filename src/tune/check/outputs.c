// The caller's contents are saved once. Before each checked run, outputs are poisoned and in-place buffers
// restored. Copies stay on the device while they leave it half of its free memory, and else go to the host.
#include "tune/check/outputs.h"

#include "base/types/layout.h"
#include "device/device.h"
#include "device/span.h"
#include "tune/check/rounding.h"

#include <inttypes.h>

// The host compares a smaller buffer in less time than it takes to build the kernel.
enum { LARGE_BYTES = 1 << 20 };

static kjit_status describe(kjit_device *device, const kjit_buffer *buffer, size_t number,
                            struct output *out) {
    kjit_type type = buffer->memory.type;
    char role[32];
    snprintf(role, sizeof role, "buffer %zu", number);
    *out =
        (struct output){(unsigned char *)buffer->memory.address, .element_size = kjit_element_size(type),
                        .kind = buffer->kind ? buffer->kind : type.pointee_kind, .is_read = buffer->is_read};
    bool is_short_float =
        out->element_size == 2 && (out->kind == KJIT_KIND_FLOAT || out->kind == KJIT_KIND_BFLOAT16);
    if (out->kind != type.pointee_kind && !is_short_float)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "the .kind of %s can only make a 16-bit float of elements of two bytes", role);
    if (!buffer->count) return FAIL(KJIT_ERROR_ARGUMENT, "%s has no elements", role);
    TRY(kjit_byte_count(buffer->count, out->element_size, &out->size));
    return kjit_span_check_elements(device, NULL, out->memory, out->size, 1, role);
}

static bool has_own_tolerance(const kjit_tune_desc *desc) {
    return desc->tolerance > 0 || desc->absolute_tolerance > 0;
}

static wide other_poison_for(const struct output *output) {
    wide poison = 0;
    for (size_t i = 0; i < output->columns.count; i++) {
        const struct column *it = &output->columns.items[i];
        // What is untyped may hold bit-fields.
        if (it->is_untyped && output->kind != KJIT_KIND_VOID) return OPPOSITE_POISON;
        if (it->format == FORMAT_EXACT && (it->size <= 2 || output->kind > KJIT_KIND_UNSIGNED))
            poison = OTHER_POISON;
    }
    return poison;
}

static kjit_status set_columns(struct arena *arena, const kjit_tune_desc *desc, size_t index,
                               const struct layout *taken_as, struct output *out) {
    TRY(kjit_columns_find(arena, &desc->buffers[index], out->size, taken_as, &out->columns));
    out->other_poison = out->is_read ? 0 : other_poison_for(out);
    for (struct column *it = out->columns.items; it < out->columns.items + out->columns.count; it++) {
        it->absolute = desc->absolute_tolerance;
        it->relative = desc->tolerance;
        if (!has_own_tolerance(desc)) kjit_rounding_allow(it);
    }
    out->tallies = kjit_arena_alloc(arena, out->columns.count, sizeof *out->tallies);
    return out->tallies ? KJIT_OK : FAIL_NO_MEMORY();
}

static struct digest with_output(struct digest digest, const struct output *output) {
    const size_t shape[] = {output->size, output->element_size, output->kind, output->is_read};
    digest = kjit_digest_more(digest, shape, sizeof shape);
    for (size_t i = 0; i < output->columns.count; i++) {
        const struct column *it = &output->columns.items[i];
        const wide member[] = {it->offset, it->size, it->format};
        digest = kjit_digest_more(digest, member, sizeof member);
    }
    return digest;
}

kjit_status kjit_outputs_describe(struct arena *arena, kjit_device *device, const kjit_tune_desc *desc,
                                  struct outputs *out, struct digest *digest) {
    const double tolerances[] = {desc->tolerance, desc->absolute_tolerance};
    // The emulator's memory is the host's, and it would report a kernel that compares unwritten bytes.
    *out = (struct outputs){device, .has_own_tolerance = has_own_tolerance(desc),
                            .large_bytes = device->context ? LARGE_BYTES : SIZE_MAX,
                            .comparer.kernels.device = device};
    if (!isfinite(desc->tolerance + desc->absolute_tolerance) || desc->tolerance < 0 ||
        desc->absolute_tolerance < 0)
        return FAIL(KJIT_ERROR_ARGUMENT, "a tolerance must be finite, and not negative");
    *digest = kjit_digest(tolerances, sizeof tolerances);
    for (const kjit_buffer *buffer = desc->buffers; buffer && (buffer->memory.address || buffer->count);
         buffer++) {
        struct output output;
        TRY(describe(device, buffer, out->all.count + 1, &output));
        for (size_t i = 0; i < out->all.count; i++)
            if (kjit_spans_overlap(output.memory, output.size, out->all.items[i].memory,
                                   out->all.items[i].size))
                return FAIL(KJIT_ERROR_ARGUMENT, "buffers %zu and %zu overlap", i + 1, out->all.count + 1);
        TRY(set_columns(arena, desc, out->all.count, NULL, &output));
        if (!PUSH(arena, &out->all, output)) return FAIL_NO_MEMORY();
        *digest = with_output(*digest, &output);
    }
    return KJIT_OK;
}

kjit_status kjit_outputs_forget_types(struct arena *arena, const kjit_tune_desc *desc,
                                      struct outputs *outputs) {
    for (size_t i = 0; i < outputs->all.count; i++) {
        outputs->all.items[i].taken = TYPE_UNSEEN;
        TRY(set_columns(arena, desc, i, NULL, &outputs->all.items[i]));
    }
    return KJIT_OK;
}

static bool starts_element(const struct output *output, const void *address) {
    size_t offset = (uintptr_t)address - (uintptr_t)output->memory;
    return offset < output->size && offset % output->element_size == 0;
}

// There may be many launches, so this keeps no memory.
static kjit_status gives_same_columns(const kjit_tune_desc *desc, size_t index, const struct layout *type,
                                      struct output output, bool *out) {
    struct arena scratch = {0};
    struct digest before = with_output((struct digest){0}, &output);
    kjit_status status = set_columns(&scratch, desc, index, type, &output);
    *out = status == KJIT_OK && kjit_digest_equal(before, with_output((struct digest){0}, &output));
    kjit_arena_free(&scratch);
    return status;
}

kjit_status kjit_outputs_note_type(struct arena *arena, const kjit_tune_desc *desc, const void *address,
                                   const struct layout *type, struct outputs *outputs) {
    // A larger type would have too many columns.
    if (type->size > KJIT_SAMPLE_BYTES_) return KJIT_OK;
    for (size_t i = 0; i < outputs->all.count; i++) {
        struct output *it = &outputs->all.items[i];
        if (it->taken == TYPE_DISPUTED || type->size != it->element_size || !starts_element(it, address))
            continue;
        bool agrees = true;
        if (it->taken == TYPE_SEEN) TRY(gives_same_columns(desc, i, type, *it, &agrees));
        if (it->taken == TYPE_UNSEEN || !agrees) TRY(set_columns(arena, desc, i, agrees ? type : NULL, it));
        it->taken = agrees ? TYPE_SEEN : TYPE_DISPUTED;
    }
    return KJIT_OK;
}

#define EACH_OUTPUT(name, outputs)                      \
    for (struct output * (name) = (outputs)->all.items; \
         (name) && (name) < (outputs)->all.items + (outputs)->all.count; (name)++)

static size_t number_of(const struct outputs *outputs, const struct output *output) {
    return (size_t)(output - outputs->all.items) + 1;
}

static bool is_large(const struct outputs *outputs, const struct output *output) {
    return output->size >= outputs->large_bytes;
}

static bool has_other_poison(const struct outputs *outputs, const struct output *output) {
    return outputs->takes_other_poison && output->other_poison;
}

static struct contents reference_of(const struct outputs *outputs, const struct output *output) {
    return output->references[has_other_poison(outputs, output)];
}

bool kjit_outputs_need_other_poison(const struct outputs *outputs) {
    EACH_OUTPUT(it, outputs) if (it->other_poison) return true;
    return false;
}

kjit_status kjit_outputs_prepare(struct outputs *outputs, const kjit_module_desc *settings) {
    bool any_large = false;
    EACH_OUTPUT(it, outputs) any_large |= is_large(outputs, it);
    return any_large ? kjit_check_kernels_start(&outputs->comparer.kernels, settings) : KJIT_OK;
}

static void drop(kjit_device *device, struct contents *copy) {
    if (copy->is_on_device) CLEAN_UP(kjit_free(device, &copy->bytes));
    if (!copy->is_on_device) free(copy->bytes);
    *copy = (struct contents){0};
}

// The launch may need memory of its own.
static bool fits(kjit_device *device, size_t size) {
    size_t free_bytes;
    return kjit_memory_info(device, &free_bytes, NULL) == KJIT_OK && size <= free_bytes / 2;
}

// Replaces `*copy`, which may hold `from`, only if it succeeds.
static kjit_status keep(kjit_device *device, const unsigned char *from, size_t size, bool prefers_device,
                        struct contents *copy) {
    struct contents made = {0};
    made.is_on_device =
        prefers_device && fits(device, size) && kjit_alloc(device, &made.bytes, size) == KJIT_OK;
    if (!made.is_on_device && !(made.bytes = malloc(size))) return FAIL_NO_MEMORY();
    kjit_status status = kjit_copy(device, made.bytes, from, size);
    drop(device, status == KJIT_OK ? copy : &made);
    if (status == KJIT_OK) *copy = made;
    return status;
}

kjit_status kjit_outputs_save(struct outputs *outputs) {
    EACH_OUTPUT(it, outputs) TRY(keep(outputs->device, it->memory, it->size, true, &it->saved));
    return KJIT_OK;
}

kjit_status kjit_outputs_move(struct outputs *outputs, bool to_device, bool *any) {
    *any = false;
    EACH_OUTPUT(it, outputs) {
        struct contents *copies[] = {&it->saved, &it->references[0], &it->references[1]};
        for (size_t i = 0; i < COUNT_OF(copies) && it->size >= LARGE_BYTES; i++) {
            if (!copies[i]->bytes || copies[i]->is_on_device == to_device) continue;
            if (to_device && !fits(outputs->device, it->size)) continue;
            TRY(keep(outputs->device, copies[i]->bytes, it->size, to_device, copies[i]));
            *any = true;
        }
    }
    return KJIT_OK;
}

kjit_status kjit_outputs_reset(struct outputs *outputs, bool is_checked) {
    EACH_OUTPUT(it, outputs) {
        if (it->is_read) TRY(kjit_copy_async(outputs->device, it->memory, it->saved.bytes, it->size, NULL));
        if (it->is_read || !is_checked) continue;
        wide poison = has_other_poison(outputs, it) ? it->other_poison : POISON;
        kjit_columns_expect_poison(it->columns, poison);
        TRY(kjit_poison(&outputs->comparer, it->memory, it->size, poison));
    }
    return KJIT_OK;
}

static double largest_error(const struct output *output) {
    double largest = 0;
    for (const struct tally *it = output->tallies; it < output->tallies + output->columns.count; it++) {
        if (it->most.worst >> INDEX_BITS == NO_TOLERANCE_HELPS) return INFINITY;
        for (int band = 0; band < BANDS; band++) largest = fmax(largest, kjit_tally_largest(it, band));
    }
    return largest;
}

kjit_status kjit_outputs_keep_as_reference(struct outputs *outputs) {
    bool any_changed = outputs->takes_other_poison;
    EACH_OUTPUT(it, outputs) {
        bool has_number, is_unchanged = false;
        if (outputs->takes_other_poison && !it->other_poison) continue;
        struct contents *copy = &it->references[outputs->takes_other_poison];
        drop(outputs->device, copy);
        TRY(keep(outputs->device, it->memory, it->size, is_large(outputs, it), copy));
        if (outputs->takes_other_poison) continue;
        TRY(kjit_find_number(&outputs->comparer, it->memory, it->size, it->columns, &has_number));
        if (!has_number)
            return FAIL(KJIT_ERROR_ARGUMENT, "it leaves no number in buffer %zu, so no check could fail%s",
                        number_of(outputs, it),
                        it->is_read ? "" : "; if it reads that buffer too, list it as KJIT_IN_PLACE");
        if (it->is_read)
            TRY(kjit_are_equal(&outputs->comparer, it->memory, it->saved, it->size, &is_unchanged));
        any_changed |= !is_unchanged;
    }
    return any_changed ? KJIT_OK
                       : FAIL(KJIT_ERROR_ARGUMENT, "it changes none of .buffers, so no check could fail; "
                                                   "give it inputs that show its work");
}

static int64_t integer_of(const struct output *output, const struct column *column, wide bits) {
    unsigned spare = 64 - 8 * column->size;
    return output->kind == KJIT_KIND_SIGNED ? (int64_t)(bits << spare) >> spare : (int64_t)bits;
}

static kjit_status read_bits(kjit_device *device, struct contents contents, size_t at, unsigned size,
                             wide *out) {
    unsigned char bytes[sizeof *out];
    if (contents.is_on_device) TRY(kjit_copy(device, bytes, contents.bytes + at, size));
    *out = number_bits(contents.is_on_device ? bytes : contents.bytes + at, size);
    return KJIT_OK;
}

// Sets the last error.
static kjit_status explain(const struct outputs *outputs, const struct output *output, size_t column_index,
                           struct comparison *out) {
    const struct column *column = &output->columns.items[column_index];
    size_t at = column->offset + offender(output->tallies[column_index].most.worst) * column->stride;
    wide got, wanted;
    TRY(read_bits(outputs->device, (struct contents){output->memory, true}, at, column->size, &got));
    TRY(read_bits(outputs->device, reference_of(outputs, output), at, column->size, &wanted));
    kjit_set_error("element %zu of buffer %zu", at / output->element_size, number_of(outputs, output));
    if (column->size < output->element_size)
        kjit_set_error("the member at offset %zu in %s", at % output->element_size, kjit_last_error());
    out->is_untyped = column->is_untyped && !is_unwritten(column, got);
    if (is_unwritten(column, got))
        kjit_set_error("%s is not written", kjit_last_error());
    else if (is_unwritten(column, wanted))
        kjit_set_error("%s is written, and the reference leaves it alone", kjit_last_error());
    else if (is_plain_nan(column, got) && is_plain_nan(column, wanted))
        kjit_set_error("%s is a NaN with the bits %#llx, where the reference's has %#llx", kjit_last_error(),
                       got, wanted);
    else if (column->format != FORMAT_EXACT)
        kjit_set_error("%s is %.*g, where the reference has %.*g", kjit_last_error(),
                       column->size > 4 ? 17 : 9, number_value(column->format, got),
                       column->size > 4 ? 17 : 9, number_value(column->format, wanted));
    else if (output->kind <= KJIT_KIND_UNSIGNED && column->size == output->element_size)
        kjit_set_error("%s is %" PRId64 ", where the reference has %" PRId64, kjit_last_error(),
                       integer_of(output, column, got), integer_of(output, column, wanted));
    else
        kjit_set_error("%s has the bits %#llx, where the reference has %#llx; if those are floating numbers, "
                       "list the buffer as an array of them",
                       kjit_last_error(), got, wanted);
    return KJIT_OK;
}

// Gives the first column that is wrong, or their count.
static size_t find_wrong(const struct outputs *outputs, const struct output *output) {
    for (size_t i = 0; i < output->columns.count; i++) {
        const struct tally *tally = &output->tallies[i];
        if (outputs->has_own_tolerance ? tally->most.worst >> INDEX_BITS >= FAR_OFF
                                       : !kjit_rounding_explains(&output->columns.items[i], tally))
            return i;
    }
    return output->columns.count;
}

kjit_status kjit_outputs_compare(struct outputs *outputs, struct comparison *out) {
    *out = (struct comparison){0};
    EACH_OUTPUT(it, outputs) {
        TRY(kjit_compare(&outputs->comparer, it->memory, reference_of(outputs, it), it->size, it->columns,
                         it->tallies));
        out->largest_error = fmax(out->largest_error, largest_error(it));
    }
    EACH_OUTPUT(it, outputs) {
        size_t wrong = find_wrong(outputs, it);
        if (wrong < it->columns.count) return explain(outputs, it, wrong, out);
    }
    out->agrees = true;
    return KJIT_OK;
}

kjit_status kjit_outputs_restore(struct outputs *outputs) {
    kjit_status status = KJIT_OK;
    EACH_OUTPUT(it, outputs) {
        if (it->saved.bytes && status == KJIT_OK)
            status = kjit_copy(outputs->device, it->memory, it->saved.bytes, it->size);
        drop(outputs->device, &it->saved);
        for (size_t i = 0; i < COUNT_OF(it->references); i++) drop(outputs->device, &it->references[i]);
    }
    kjit_comparer_end(&outputs->comparer);
    return status;
}
