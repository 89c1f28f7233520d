// Checks a signal operation's arguments, and launches its kernel from modules/signal.cu.
#include "base/settings.h"
#include "base/types/types.h"
#include "device/span.h"

#include <kjit/launch.h>
#include <kjit/library.h>
#include <kjit/signal.h>

#include <limits.h>
#include <math.h>
#include <string.h>

extern const struct named_bytes kjit_signal_source[];

// The most that one thread of a kernel writes and reads.
enum { WRITTEN_BYTES = 16, READ_BYTES = 32 };

enum { BLOCK_THREADS = 256, MAX_SCALE = 126 };

// An element type, as the kernels' names spell it: 'u', 's' or 'f', and the size.
struct element {
    char family;
    size_t size;
};

// As in modules/signal.cu.
struct conversion {
    int scale, rounding;
    bool to_signed, from_signed;
};

// Gives the device's module, which is loaded on first need.
static kjit_status load(kjit_device *device, kjit_module_desc desc, kjit_module **out) {
    kjit_module *_Atomic *kept, *first = NULL;
    TRY(kjit_device_state(device, kjit_signal_source, sizeof *kept, NULL, (void **)&kept));
    if ((*out = *kept)) return KJIT_OK;
    // The recipe is that of the file, so `kjit build modules/` makes this very entry.
    desc.name = "signal";
    desc.more_options = "";
    desc.code = kjit_signal_source[0].contents.data;
    TRY(module_load_or_build(device, &desc, out));
    if (atomic_compare_exchange_strong(kept, &first, *out)) return KJIT_OK;
    kjit_module_unload(*out);
    *out = first;
    return KJIT_OK;
}

kjit_status kjit_signal_prepare_sized(kjit_device *device, const kjit_module_desc *settings,
                                      size_t settings_size) {
    REQUIRE(device);
    kjit_module_desc desc;
    TRY(kjit_copy_options("kjit_module_desc", &desc, sizeof desc, settings, settings_size));
    if (desc.name || desc.code || desc.path || desc.options || desc.instantiate || desc.headers ||
        desc.link || desc.assertions)
        return FAIL(
            KJIT_ERROR_ARGUMENT,
            "kjit_signal_prepare takes settings only, and nothing that names a source or changes its code");
    kjit_module *module;
    return load(device, desc, &module);
}

static kjit_status element_of(kjit_pointer pointer, const char *role, struct element *out) {
    size_t size = pointer.type.pointee_size;
    int kind = pointer.type.pointee_kind;
    if (kind == KJIT_KIND_CHAR) kind = CHAR_MIN < 0 ? KJIT_KIND_SIGNED : KJIT_KIND_UNSIGNED;
    *out = (struct element){kind == KJIT_KIND_FLOAT ? 'f' : kind == KJIT_KIND_SIGNED ? 's' : 'u', size};
    if (kind == KJIT_KIND_FLOAT && (size == 4 || size == 8)) return KJIT_OK;
    if ((kind == KJIT_KIND_SIGNED || kind == KJIT_KIND_UNSIGNED) && (size == 1 || size == 2 || size == 4))
        return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT,
                "%s is %s, but signal operations take 8-, 16- and 32-bit integers, float and double", role,
                kjit_type_spell(pointer.type).text);
}

// The lowest or the highest value of an element.
static double limit(struct element element, bool highest) {
    if (element.family == 'f') return highest ? INFINITY : -INFINITY;
    double range = (double)((uint64_t)1 << element.size * 8), lowest = element.family == 's' ? -range / 2 : 0;
    return highest ? lowest + range - 1 : lowest;
}

// `value` as an element, in the low bytes.
static kjit_status encode(double value, struct element element, const char *role, uint64_t *bits) {
    *bits = 0;
    if (element.family != 'f') {
        double lowest = limit(element, false), highest = limit(element, true);
        if (!(value >= lowest && value <= highest && value == trunc(value)))
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "%s, %.10g, does not fit the elements, which are integers from %.0f to %.0f", role,
                        value, lowest, highest);
        *bits = (uint64_t)(int64_t)value;
    } else if (element.size == sizeof(float)) {
        float narrow = (float)value;
        if (isinf(narrow) && !isinf(value))
            return FAIL(KJIT_ERROR_ARGUMENT, "%s, %g, overflows a float", role, value);
        memcpy(bits, &narrow, sizeof narrow);
    } else {
        memcpy(bits, &value, sizeof value);
    }
    return KJIT_OK;
}

// Checks all but the kernel's own arguments. It is all there is to do for a count of 0, which gives no
// module.
static kjit_status check(kjit_device *device, kjit_pointer to, size_t to_size, kjit_pointer from,
                         size_t from_size, size_t count, const kjit_stream *stream, kjit_module **module) {
    void *handle;
    TRY(kjit_pointer_check_writable(to));
    TRY(kjit_device_stream(device, stream, &handle));
    if (count == 0) return KJIT_OK;
    TRY(kjit_span_check_elements(device, stream, to.address, count, to_size, "the destination"));
    if (to.address != from.address || to_size != from_size) {
        TRY(kjit_span_check_elements(device, stream, from.address, count, from_size, "the source"));
        if (kjit_spans_overlap(to.address, count * to_size, from.address, count * from_size))
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "the source and the destination overlap; to work in place, they must have one "
                        "address and one element size");
    }
    return load(device, (kjit_module_desc){0}, module);
}

static kjit_config shape(size_t count, size_t to_size, size_t from_size, kjit_stream *stream) {
    size_t pack = from_size > to_size ? READ_BYTES / from_size : WRITTEN_BYTES / to_size;
    int64_t packs = (int64_t)(count / pack) + 2; // The first and last may be partial.
    return (kjit_config){
        .grid = {(packs + BLOCK_THREADS - 1) / BLOCK_THREADS}, .block = {BLOCK_THREADS}, .stream = stream};
}

struct kernel_name {
    char text[48];
};

static struct kernel_name name_of(const char *operation, char family, size_t size) {
    struct kernel_name name;
    snprintf(name.text, sizeof name.text, "%s_%c%d", operation, family, (int)size * 8);
    return name;
}

kjit_status kjit_signal_set_typed(kjit_device *device, kjit_pointer to, size_t count, double value,
                                  kjit_stream *stream) {
    REQUIRE(device);
    struct element element;
    uint64_t bits;
    TRY(element_of(to, "the destination", &element));
    TRY(encode(value, element, "the value", &bits));
    kjit_module *module = NULL;
    TRY(check(device, to, element.size, to, element.size, count, stream, &module));
    if (count == 0) return KJIT_OK;
    kjit_config config = shape(count, element.size, element.size, stream);
    struct kernel_name name = name_of("set", 'u', element.size);
    return kjit_launch(module, name.text, &config, (void *)to.address, count, bits);
}

kjit_status kjit_signal_copy_typed(kjit_device *device, kjit_pointer to, kjit_pointer from, size_t count,
                                   kjit_stream *stream) {
    REQUIRE(device);
    size_t size, unit = sizeof(uint64_t);
    TRY(kjit_pointers_check_copy(to, from, &size));
    TRY(kjit_byte_count(count, size, &size));
    while (((uintptr_t)to.address | (uintptr_t)from.address | size) % unit) unit /= 2;
    count = size / unit;
    kjit_module *module = NULL;
    TRY(check(device, to, unit, from, unit, count, stream, &module));
    if (count == 0) return KJIT_OK;
    kjit_config config = shape(count, unit, unit, stream);
    struct kernel_name name = name_of("copy", 'u', unit);
    return kjit_launch(module, name.text, &config, (void *)to.address, from.address, count);
}

kjit_status kjit_signal_threshold_typed(kjit_device *device, kjit_pointer to, kjit_pointer from, size_t count,
                                        kjit_comparison comparison, double level, kjit_stream *stream) {
    REQUIRE(device);
    struct element element;
    uint64_t low, high;
    bool greater = comparison == KJIT_GREATER;
    TRY(element_of(to, "the destination", &element));
    TRY(kjit_pointers_check_copy(to, from, &element.size));
    TRY(encode(greater ? limit(element, false) : level, element, "the level", &low));
    TRY(encode(greater ? level : limit(element, true), element, "the level", &high));
    if ((unsigned)comparison > KJIT_GREATER)
        return FAIL(KJIT_ERROR_ARGUMENT, "%d is no kjit_comparison", (int)comparison);
    kjit_module *module = NULL;
    TRY(check(device, to, element.size, from, element.size, count, stream, &module));
    if (count == 0) return KJIT_OK;
    kjit_config config = shape(count, element.size, element.size, stream);
    struct kernel_name name = name_of("threshold", element.family, element.size);
    kjit_type raw = {.kind = KJIT_KIND_RAW, .size = (uint32_t)element.size};
    kjit_arg low_arg = {&low, raw}, high_arg = {&high, raw};
    return kjit_launch(module, name.text, &config, (void *)to.address, from.address, count, low_arg,
                       high_arg);
}

kjit_status kjit_signal_convert_typed(kjit_device *device, kjit_pointer to, kjit_pointer from, size_t count,
                                      kjit_rounding rounding, int scale, kjit_stream *stream) {
    REQUIRE(device);
    struct element out, in;
    TRY(element_of(to, "the destination", &out));
    TRY(element_of(from, "the source", &in));
    if ((unsigned)rounding > KJIT_ROUND_TOWARD_ZERO)
        return FAIL(KJIT_ERROR_ARGUMENT, "%d is no kjit_rounding", (int)rounding);
    if (scale < -MAX_SCALE || scale > MAX_SCALE)
        return FAIL(KJIT_ERROR_ARGUMENT, "the scale is %d; it is a power of two, from -%d to %d", scale,
                    MAX_SCALE, MAX_SCALE);
    kjit_module *module = NULL;
    TRY(check(device, to, out.size, from, in.size, count, stream, &module));
    if (count == 0) return KJIT_OK;
    kjit_config config = shape(count, out.size, in.size, stream);
    struct conversion conversion = {scale, (int)rounding, out.family == 's', in.family == 's'};
    char name[48];
    snprintf(name, sizeof name, "convert_%c%d_from_%c%d", out.family == 'f' ? 'f' : 'u', (int)out.size * 8,
             in.family == 'f' ? 'f' : 'u', (int)in.size * 8);
    return kjit_launch(module, name, &config, (void *)to.address, from.address, count, conversion);
}
