// Textures and surfaces. A filter's weights have 8 bits, as the hardware's have.
#include "emulator/check/race.h"
#include "emulator/check/unwritten.h"
#include "emulator/families/floating.h"
#include "emulator/objects.h"
#include "emulator/run/fault.h"

#include <math.h>

enum { CHANNELS = 4, WEIGHT_STEPS = 256 };

// One thread's use of one.
struct sampler {
    struct warp *warp;
    const struct instruction *in;
    uint32_t lane;
    struct image image;
    struct taint taint; // Of any texel that it has read.
};

static void open_image(struct sampler *it, bool is_texture) {
    const struct instruction *in = it->in;
    const struct region *region =
        kjit_emu_find_region(it->warp->run, row_of(&it->warp->rows, in->operands[0])[it->lane]);
    if (region && region->kind == REGION_OBJECT) memcpy(&it->image, region->data, sizeof it->image);
    if (it->image.mark != IMAGE_MARK || it->image.is_texture != is_texture)
        kjit_emu_fault(it->warp, it->lane, in, "its handle is no live %s",
                       is_texture ? "texture" : "surface");
    bool is_layered = HAS(in, a1d) || HAS(in, a2d);
    if (in->shape[0] &&
        (is_layered != it->image.is_layered || in->shape[0] != (it->image.rank ? it->image.rank : 1)))
        kjit_emu_fault(it->warp, it->lane, in,
                       "it takes a%s %u-dimensional %s, and this one is%s %u-dimensional",
                       is_layered ? " layered" : "", in->shape[0], is_texture ? "texture" : "surface",
                       it->image.is_layered ? " layered and" : "", it->image.rank ? it->image.rank : 1);
}

static uint32_t coordinate(struct sampler *it, const struct row_list *list, uint32_t index) {
    uint32_t row = list->rows[index < list->count ? index : 0];
    struct taint taint = taint_of(it->warp->frame, row, it->lane);
    if (taint.bits) kjit_emu_report_unwritten(it->warp, it->lane, it->in, taint, "decides an address");
    return (uint32_t)row_of(&it->warp->rows, row)[it->lane];
}

static void find_texel(struct sampler *it, struct access *access, enum access_kind kind, const int64_t at[3],
                       uint32_t size) {
    const struct image *image = &it->image;
    begin_access(access, it->in, kind, SPACE_GLOBAL, size);
    kjit_emu_resolve_one(it->warp, access, it->lane,
                         image->address + (uint64_t)(at[2] * image->size[1] + at[1]) * image->pitch +
                             (uint64_t)at[0]);
}

static bool reads_floats(const struct image *image) {
    return image->texel.kind == KJIT_KIND_FLOAT || image->sampling.flags & KJIT_TEXTURE_NORMALIZED_VALUES;
}

static double largest(struct texel texel) {
    return ldexp(1, (int)(8 * texel.size) - (texel.kind == KJIT_KIND_SIGNED)) - 1;
}

static double value_of(const struct image *image, uint64_t bits) {
    const struct texel texel = image->texel;
    if (texel.kind == KJIT_KIND_FLOAT)
        return texel.size == 4 ? (double)as_f32(bits)
                               : as_f64(kjit_real_encode(FLOAT_F64, kjit_real_decode(FLOAT_F16, bits, 0), 0));
    double value = (double)(int64_t)extend(bits, (texel.kind == KJIT_KIND_SIGNED ? TYPE_s8 : TYPE_u8) +
                                                     first_lane(texel.size));
    return reads_floats(image) ? fmax(value / largest(texel), -1) : value;
}

// The border is kept in the texture's own format.
static double border_of(const struct image *image, uint32_t channel) {
    const struct texel texel = image->texel;
    const float border = image->sampling.border[channel];
    if (!image->rank) return 0;
    if (texel.kind == KJIT_KIND_FLOAT)
        return value_of(
            image,
            texel.size == 4
                ? f32_bits(border)
                : kjit_real_encode(FLOAT_F16, kjit_real_decode(FLOAT_F32, f32_bits(border), 0), ROUND_ZERO));
    if (!reads_floats(image)) return value_of(image, (uint64_t)(int64_t)border);
    return trunc(fmin(fmax((double)border, texel.kind == KJIT_KIND_SIGNED ? -1 : 0), 1) * largest(texel) +
                 copysign(0.49, (double)border)) /
           largest(texel);
}

// Gives -1 for the border.
static int64_t wrapped(int64_t at, int64_t size, kjit_address_mode mode) {
    if (mode == KJIT_ADDRESS_BORDER) return at < 0 || at >= size ? -1 : at;
    if (mode == KJIT_ADDRESS_CLAMP) return at < 0 ? 0 : at >= size ? size - 1 : at;
    at = (at % (2 * size) + 2 * size) % (2 * size);
    return at < size ? at : mode == KJIT_ADDRESS_WRAP ? at - size : 2 * size - 1 - at;
}

static void read_texel(struct sampler *it, const int64_t given[3], double values[CHANNELS]) {
    const struct image *image = &it->image;
    const uint32_t size = image->texel.size, channels = image->texel.channels;
    int64_t at[3];
    struct access access;
    for (uint32_t i = 0; i < 3; i++)
        at[i] = wrapped(given[i], image->size[i],
                        !image->rank      ? KJIT_ADDRESS_BORDER
                        : i < image->rank ? image->sampling.address[i]
                                          : KJIT_ADDRESS_CLAMP);
    for (uint32_t i = 0; i < CHANNELS; i++)
        values[i] = i < channels && (at[0] | at[1] | at[2]) < 0 ? border_of(image, i) : 0;
    if ((at[0] | at[1] | at[2]) < 0) return;
    at[0] *= (int64_t)size * channels;
    find_texel(it, &access, ACCESS_READ, at, size * channels);
    kjit_emu_watch(it->warp, &access, 0);
    for (uint32_t i = 0; i < channels; i++)
        values[i] = value_of(image, load_bytes(bytes_of(&access, it->lane) + (size_t)i * size, size));
    if (has_marks(marks_of(&access, it->lane), size))
        it->taint = kjit_emu_read_taint(it->warp, &access, it->lane, 0, size);
}

// Gives the first texel along each axis, and the weight of the next.
static void locate(struct sampler *it, bool filters, int64_t at[3], double weights[3]) {
    const struct instruction *in = it->in;
    const struct image *image = &it->image;
    if (image->is_layered) at[2] = coordinate(it, &LIST(1), 0);
    for (uint32_t i = 0; i < in->shape[0]; i++) {
        uint32_t bits = coordinate(it, &LIST(1), i + image->is_layered);
        double x = in->types[1] != TYPE_f32 ? (int32_t)bits : isnan(as_f32(bits)) ? 0 : (double)as_f32(bits);
        if (in->types[1] == TYPE_f32 && image->sampling.flags & KJIT_TEXTURE_NORMALIZED_COORDINATES)
            x *= image->size[i];
        x = fmin(fmax(filters ? floor((x - 0.5) * WEIGHT_STEPS + 0.5) / WEIGHT_STEPS : x, -0x1p40), 0x1p40);
        at[i] = (int64_t)floor(x);
        weights[i] = filters ? x - floor(x) : 0;
    }
}

static void give(struct sampler *it, const double values[CHANNELS]) {
    const struct instruction *in = it->in;
    for (uint32_t i = 0; i < LIST(0).count; i++) {
        row_of(&it->warp->rows, LIST(0).rows[i])[it->lane] =
            reads_floats(&it->image) ? f32_bits((float)values[i]) : (uint64_t)(int64_t)values[i];
        kjit_emu_set_taint(it->warp->run, it->warp->frame, LIST(0).rows[i], it->lane,
                           computed_from(it->taint));
    }
}

static void sample(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(lane, lanes) {
        struct sampler it = {warp_of(rows), in, .lane = lane};
        int64_t at[3] = {0};
        double weights[3] = {0}, sums[CHANNELS] = {-0.0, -0.0, -0.0, -0.0}, values[CHANNELS];
        open_image(&it, true);
        locate(&it, it.image.sampling.filter == KJIT_FILTER_LINEAR && in->types[1] == TYPE_f32, at, weights);
        for (int corner = 0; corner < 8; corner++) {
            double weight = 1;
            for (int i = 0; i < 3; i++) weight *= corner >> i & 1 ? weights[i] : 1 - weights[i];
            if (weight == 0) continue;
            read_texel(&it,
                       (int64_t[]){at[0] + (corner & 1), at[1] + (corner >> 1 & 1), at[2] + (corner >> 2)},
                       values);
            for (int i = 0; i < CHANNELS; i++) sums[i] += weight * values[i];
        }
        give(&it, sums);
    }
}

// The four that a filter would take, anticlockwise from the lower left.
static void gather(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(lane, lanes) {
        struct sampler it = {warp_of(rows), in, .lane = lane};
        int64_t at[3] = {0};
        double weights[3], four[CHANNELS], values[CHANNELS];
        open_image(&it, true);
        locate(&it, true, at, weights);
        for (int i = 0; i < 4; i++) {
            read_texel(&it, (int64_t[]){at[0] + (i == 1 || i == 2), at[1] + (i < 2), at[2]}, values);
            four[i] = values[HAS(in, g) + 2 * HAS(in, b) + 3 * HAS(in, a)];
        }
        give(&it, four);
    }
}

static bool prepare_fetch(struct instruction *in) {
    in->is_read_only = true;
    return LIST(0).count == CHANNELS;
}

// A surface's x counts bytes. False where the access is dropped.
static bool find_on_surface(struct sampler *it, const struct row_list *coordinates, struct access *access,
                            enum access_kind kind, uint32_t size) {
    const struct instruction *in = it->in;
    const struct image *image = &it->image;
    int64_t at[3] = {0};
    open_image(it, false);
    for (uint32_t i = 0; i < image->rank + image->is_layered; i++) {
        uint32_t axis = !image->is_layered ? i : i ? i - 1 : 2;
        // The size is a power of two.
        int64_t given = (int32_t)coordinate(it, coordinates, i),
                last = axis ? image->size[axis] - 1 : (int64_t)(image->pitch & -(uint64_t)size) - size;
        at[axis] = given < 0 ? 0 : given > last ? last : given;
        if (at[axis] != given && HAS(in, zero)) return false;
        if (at[axis] != given && !HAS(in, clamp))
            kjit_emu_fault(it->warp, it->lane, in,
                           "out-of-bounds access to a surface: %c is %d, and at most %d fits", "xyz"[axis],
                           (int)given, (int)last);
    }
    find_texel(it, access, kind, at, size);
    return true;
}

static void load_surface(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    const uint32_t size = type_bits(in->types[0]) / 8;
    EACH_LANE(lane, lanes) {
        struct sampler it = {warp_of(rows), in, .lane = lane};
        struct access access;
        bool found = find_on_surface(&it, &LIST(1), &access, ACCESS_READ, size * LIST(0).count);
        if (found) kjit_emu_watch(it.warp, &access, 0);
        for (uint32_t i = 0; i < LIST(0).count; i++) {
            row_of(rows, LIST(0).rows[i])[lane] =
                found ? load_bytes(bytes_of(&access, lane) + (size_t)i * size, size) : 0;
            kjit_emu_set_taint(it.warp->run, it.warp->frame, LIST(0).rows[i], lane,
                               found ? kjit_emu_read_taint(it.warp, &access, lane, i * size, size)
                                     : it.taint);
        }
    }
}

static void store_surface(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    const uint32_t size = type_bits(in->types[0]) / 8;
    EACH_LANE(lane, lanes) {
        struct sampler it = {warp_of(rows), in, .lane = lane};
        struct access access;
        uint32_t unchanged = ALL_LANES;
        if (!find_on_surface(&it, &LIST(0), &access, ACCESS_WRITE, size * LIST(1).count)) continue;
        for (uint32_t i = 0; i < LIST(1).count; i++) {
            unsigned char *bytes = bytes_of(&access, lane) + (size_t)i * size;
            if (memcmp(bytes, &row_of(rows, LIST(1).rows[i])[lane], size) != 0) unchanged = 0;
            store_bytes(bytes, size, row_of(rows, LIST(1).rows[i])[lane]);
            kjit_emu_write_taint(it.warp, &access, lane, i * size, size,
                                 taint_of(it.warp->frame, LIST(1).rows[i], lane));
        }
        kjit_emu_watch(it.warp, &access, unchanged);
    }
}

static bool moves_a_vector(struct instruction *in) {
    return LIST(in->run == store_surface).count == (HAS(in, v4) ? 4 : HAS(in, v2) ? 2 : 1);
}

#define GEOMETRY "1d|2d|3d|a1d|a2d "
#define SURFACE GEOMETRY "ca|cg|cs|cv|wb|wt? v2|v4? b8|b16|b32|b64 trap|clamp|zero"

// There are no mipmaps, so a level or a gradient changes nothing.
static const struct form forms[] = {
    {"tex base? " GEOMETRY "v4 f32|s32|u32 f32|s32", "Rk", sample, prepare_fetch},
    {"tex level " GEOMETRY "v4 f32|s32|u32 f32|s32", "Rkr", sample, prepare_fetch},
    {"tex grad " GEOMETRY "v4 f32|s32|u32 f32|s32", "Rkrr", sample, prepare_fetch},
    {"tld4 r|g|b|a 2d|a2d v4 f32|s32|u32 f32", "Rk", gather, prepare_fetch},
    {"suld b " SURFACE, "Rk", load_surface, moves_a_vector},
    {"sust b " SURFACE, "kr", store_surface, moves_a_vector},
};

FAMILY(textures, "Textures and surfaces", forms);
