// The caller's contents are saved once. Before each checked run, outputs are poisoned and in-place buffers
// restored. Afterwards each is downloaded and compared, element by element.
#include "tune/outputs.h"

#include "device/span.h"

#include <inttypes.h>
#include <math.h>

// Repeated, it is a NaN in every floating type, and an integer that is rarely right.
static const unsigned char POISON[] = {0xfb, 0xff, 0xfb, 0xff, 0xfb, 0xff, 0xfb, 0xff};

enum { MEDIAN_SAMPLE = 1001, CHUNK_BYTES = 4096 };

static bool is_floating(const struct output *output) {
    return (output->kind == KJIT_KIND_FLOAT && output->element_size <= 8) ||
           output->kind == KJIT_KIND_BFLOAT16;
}

static kjit_status describe(kjit_device *device, const kjit_buffer *buffer, size_t number,
                            struct output *out) {
    kjit_type type = buffer->memory.type;
    char role[32];
    snprintf(role, sizeof role, "buffer %zu", number);
    *out =
        (struct output){(char *)buffer->memory.address, .element_size = kjit_element_size(type),
                        .kind = buffer->kind ? buffer->kind : type.pointee_kind, .is_read = buffer->is_read};
    if (buffer->kind && buffer->kind != type.pointee_kind && (out->element_size != 2 || !is_floating(out)))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "the .kind of %s can only make a 16-bit float of elements of two bytes", role);
    if (!buffer->count) return FAIL(KJIT_ERROR_ARGUMENT, "%s has no elements", role);
    TRY(kjit_byte_count(buffer->count, out->element_size, &out->size));
    return kjit_span_check_elements(device, NULL, out->memory, out->size, 1, role);
}

kjit_status kjit_outputs_describe(struct arena *arena, kjit_device *device, const kjit_tune_desc *desc,
                                  struct outputs *out, struct digest *digest) {
    const double tolerances[] = {desc->tolerance, desc->absolute_tolerance};
    *out = (struct outputs){device, .tolerance = desc->tolerance,
                            .absolute_tolerance = desc->absolute_tolerance};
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
        if (!PUSH(arena, &out->all, output)) return FAIL_NO_MEMORY();
        const size_t shape[] = {output.size, output.element_size, output.kind, output.is_read};
        *digest = kjit_digest_more(*digest, shape, sizeof shape);
    }
    return KJIT_OK;
}

#define EACH_OUTPUT(name, outputs)                      \
    for (struct output * (name) = (outputs)->all.items; \
         (name) && (name) < (outputs)->all.items + (outputs)->all.count; (name)++)

kjit_status kjit_outputs_save(struct outputs *outputs) {
    EACH_OUTPUT(it, outputs) TRY(kjit_upload(outputs->device, &it->saved, it->memory, it->size));
    return KJIT_OK;
}

static kjit_status poison(kjit_device *device, const struct output *output) {
    unsigned char first[CHUNK_BYTES];
    size_t done = output->size < sizeof first ? output->size : sizeof first;
    for (size_t i = 0; i < done; i++) first[i] = POISON[i % sizeof POISON];
    TRY(kjit_copy(device, output->memory, first, done));
    for (; done < output->size; done *= 2)
        TRY(kjit_copy_async(device, output->memory + done, output->memory,
                            done < output->size - done ? done : output->size - done, NULL));
    return KJIT_OK;
}

kjit_status kjit_outputs_reset(const struct outputs *outputs, bool is_checked) {
    EACH_OUTPUT(it, outputs) {
        if (it->is_read) TRY(kjit_copy_async(outputs->device, it->memory, it->saved, it->size, NULL));
        if (!it->is_read && is_checked) TRY(poison(outputs->device, it));
    }
    return KJIT_OK;
}

static double value_at(const struct output *output, const char *bytes) {
    double wide;
    float narrow;
    uint16_t half;
    if (output->element_size == sizeof wide) return memcpy(&wide, bytes, sizeof wide), wide;
    if (output->element_size == sizeof narrow) return memcpy(&narrow, bytes, sizeof narrow), narrow;
    memcpy(&half, bytes, sizeof half);
    uint32_t bits = (uint32_t)half << 16;
    if (output->kind == KJIT_KIND_BFLOAT16) return memcpy(&narrow, &bits, sizeof narrow), narrow;
    int exponent = half >> 10 & 31, fraction = half & 1023;
    wide = exponent == 31 ? (fraction ? NAN : INFINITY)
           : exponent     ? ldexp(1024 + fraction, exponent - 25)
                          : ldexp(fraction, -24);
    return half >> 15 ? -wide : wide;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double typical_of(const struct output *output) {
    double sample[MEDIAN_SAMPLE];
    size_t elements = output->size / output->element_size, count = 0;
    for (size_t i = 0; i < MEDIAN_SAMPLE && i < elements; i++) {
        // A large prime, so that the sample follows no row or column.
        size_t at = elements <= MEDIAN_SAMPLE ? i : i * 2654435761U % elements;
        sample[count] = fabs(value_at(output, output->reference + at * output->element_size));
        count += isfinite(sample[count]) != 0;
    }
    qsort(sample, count, sizeof *sample, compare_numbers);
    return count ? sample[(count - 1) / 2] : 0;
}

static bool has_a_result(const struct output *output) {
    for (size_t at = 0; at < output->size; at += is_floating(output) ? output->element_size : 1)
        if (is_floating(output) ? !isnan(value_at(output, output->reference + at))
                                : (unsigned char)output->reference[at] != POISON[at % 2])
            return true;
    return false;
}

kjit_status kjit_outputs_keep_as_reference(struct outputs *outputs) {
    size_t largest = 1;
    bool any_changed = false;
    EACH_OUTPUT(it, outputs) largest = it->size > largest ? it->size : largest;
    if (!outputs->scratch && !(outputs->scratch = malloc(largest))) return FAIL_NO_MEMORY();
    EACH_OUTPUT(it, outputs) {
        if (!it->reference && !(it->reference = malloc(it->size))) return FAIL_NO_MEMORY();
        TRY(kjit_copy(outputs->device, it->reference, it->memory, it->size));
        if (it->is_read) TRY(kjit_copy(outputs->device, outputs->scratch, it->saved, it->size));
        any_changed |= !it->is_read || memcmp(outputs->scratch, it->reference, it->size) != 0;
        if (is_floating(it)) it->typical = typical_of(it);
        if ((is_floating(it) || !it->is_read) && !has_a_result(it))
            return FAIL(KJIT_ERROR_ARGUMENT, "it leaves no number in buffer %zu, so no check could fail%s",
                        (size_t)(it - outputs->all.items) + 1,
                        it->is_read ? "" : "; if it reads that buffer too, list it as KJIT_IN_PLACE");
    }
    return any_changed ? KJIT_OK
                       : FAIL(KJIT_ERROR_ARGUMENT, "it changes none of .buffers, so no check could fail; "
                                                   "give it inputs that show its work");
}

static bool is_close(const struct outputs *outputs, const struct output *output, double got, double wanted) {
    if (!isfinite(got) || !isfinite(wanted)) return isnan(got) ? isnan(wanted) : got == wanted;
    if (outputs->tolerance > 0 || outputs->absolute_tolerance > 0)
        return fabs(got - wanted) <= outputs->absolute_tolerance + outputs->tolerance * fabs(wanted);
    double share = output->kind == KJIT_KIND_BFLOAT16 ? 0x1p-5
                   : output->element_size == 2        ? 0x1p-8
                   : output->element_size == 4        ? 1e-5
                                                      : 1e-11;
    return fabs(got - wanted) <= share * fmax(fabs(wanted), output->typical);
}

static bool is_poisoned(const struct output *output, const char *element) {
    return !output->is_read && output->element_size > 1 && output->element_size <= sizeof POISON &&
           memcmp(element, POISON, output->element_size) == 0;
}

static int64_t integer_at(const struct output *output, const char *bytes) {
    uint64_t bits = 0;
    size_t spare = 64 - 8 * output->element_size;
    memcpy(&bits, bytes, output->element_size);
    return output->kind == KJIT_KIND_SIGNED ? (int64_t)(bits << spare) >> spare : (int64_t)bits;
}

static void explain(const struct output *output, size_t number, const char *got, size_t at) {
    const char *wanted = output->reference + at;
    kjit_set_error("element %zu of buffer %zu", at / output->element_size, number);
    if (is_poisoned(output, got) || is_poisoned(output, wanted))
        kjit_set_error("%s is %s", kjit_last_error(),
                       is_poisoned(output, got) ? "not written"
                                                : "written, and the reference leaves it alone");
    else if (is_floating(output))
        kjit_set_error("%s is %.9g, where the reference has %.9g", kjit_last_error(), value_at(output, got),
                       value_at(output, wanted));
    else if (output->kind <= KJIT_KIND_UNSIGNED && output->element_size <= 8)
        kjit_set_error("%s is %" PRId64 ", where the reference has %" PRId64, kjit_last_error(),
                       integer_at(output, got), integer_at(output, wanted));
    else
        kjit_set_error(
            "%s has other bytes than the reference's; for a tolerance, list it as an array of numbers",
            kjit_last_error());
}

// Gives the offset of the first element that is off, or the size.
static size_t find_difference(const struct outputs *outputs, const struct output *output) {
    size_t size = output->element_size, chunk = size * (CHUNK_BYTES / size + 1);
    for (size_t start = 0; start < output->size; start += chunk) {
        size_t end = output->size - start < chunk ? output->size : start + chunk;
        if (memcmp(outputs->scratch + start, output->reference + start, end - start) == 0) continue;
        for (size_t at = start; at < end; at += size) {
            const char *got = outputs->scratch + at, *wanted = output->reference + at;
            if (memcmp(got, wanted, size) == 0) continue;
            if (!is_floating(output) || is_poisoned(output, got) || is_poisoned(output, wanted) ||
                !is_close(outputs, output, value_at(output, got), value_at(output, wanted)))
                return at;
        }
    }
    return output->size;
}

kjit_status kjit_outputs_compare(const struct outputs *outputs, bool *agree) {
    *agree = false;
    EACH_OUTPUT(it, outputs) {
        TRY(kjit_copy(outputs->device, outputs->scratch, it->memory, it->size));
        size_t at = find_difference(outputs, it);
        if (at == it->size) continue;
        explain(it, (size_t)(it - outputs->all.items) + 1, outputs->scratch + at, at);
        return KJIT_OK;
    }
    *agree = true;
    return KJIT_OK;
}

kjit_status kjit_outputs_restore(struct outputs *outputs) {
    kjit_status status = KJIT_OK;
    EACH_OUTPUT(it, outputs) {
        if (it->saved && status == KJIT_OK)
            status = kjit_copy(outputs->device, it->memory, it->saved, it->size);
        (void)kjit_free(outputs->device, &it->saved);
        free(it->reference);
    }
    free(outputs->scratch);
    return status;
}
