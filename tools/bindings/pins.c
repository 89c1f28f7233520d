// Finds the records that could change without failing an assertion, and pins their declarations.
#include "interface.h"
#include "text.h"

#include "base/base.h"
#include "compile/compile.h"

struct blind_spots {
    bool any, has_bits, has_unknown_bits;
};

bool kjit_has_padding(struct arena *arena, const struct record *record) {
    field_vector fields = kjit_fields_of(arena, record);
    uint64_t filled = 0;
    for (size_t i = 0; i < fields.count; i++) {
        const struct member *member = fields.items[i].member;
        if (fields.items[i].nested) return true;
        filled += member->width ? member->width : 8 * kjit_size_of(member->type);
    }
    return filled < 8 * record->size;
}

static struct blind_spots blind_spots_of(struct arena *arena, const struct record *record) {
    struct blind_spots found = {0};
    field_vector fields = kjit_fields_of(arena, record);
    if (record->cuda_header || record->kind == RECORD_ENUM || record->kind == RECORD_INCOMPLETE) return found;
    for (size_t i = 0; i < fields.count; i++) {
        const struct member *member = fields.items[i].member;
        found.has_bits |= member->width != 0;
        found.has_unknown_bits |= member->width && !member->bits_known;
        found.any |= member->hidden || member->type->is_reference || fields.items[i].nested;
    }
    found.any |=
        found.has_bits || record->kind == RECORD_UNION || (!record->full && kjit_has_padding(arena, record));
    return found;
}

// A library's type changes only with the library, and then so does its name or what can be asserted.
static bool is_librarys(const kjit_image *image, const struct record *record) {
    size_t size = record->file ? strlen(record->file) : 0;
    for (size_t i = 0; size && i < image->inputs.count; i++) {
        const struct input *input = &image->inputs.items[i];
        size_t tail = strlen(input->path);
        if (input->present && input->base == INPUT_TOOLKIT && tail < size &&
            strcmp(record->file + size - tail, input->path) == 0)
            return true;
    }
    return !size || is_kjits(record) || kjit_starts_with(record->name, "std::");
}

static kjit_status take_pin(const struct interface *interface, struct record *record, const struct pin *pin) {
    struct blind_spots spots = blind_spots_of(interface->arena, record);
    if (!spots.any || is_librarys(interface->image, record)) return KJIT_OK;
    if (!pin->is_declared)
        return FAIL(KJIT_ERROR_UNSUPPORTED,
                    "a change to %s %s could go unnoticed, since kjit cannot find its declaration; spell its "
                    "name out there",
                    keyword_of(record), record->name);
    if ((spots.has_unknown_bits && pin->width_may_vary) || (spots.has_bits && pin->gap_may_vary))
        return FAIL(
            KJIT_ERROR_UNSUPPORTED,
            "a change to the bit-fields of %s %s could go unnoticed; give their widths as plain numbers",
            keyword_of(record), record->name);
    char *text = kjit_new(interface->arena, DIGEST_TEXT_SIZE, 1);
    kjit_digest_text(pin->digest, text);
    record->pin = text;
    return KJIT_OK;
}

kjit_status kjit_interface_pin(struct interface *interface, const struct load_request *request) {
    size_t count = interface->records.count;
    struct compile_request scan = {.recipe = &request->recipe, .arch = request->arch, .log = request->log};
    struct pin *pins = kjit_new(interface->arena, count, sizeof *pins);
    if (!count) return KJIT_OK;
    for (size_t i = 0; i < count; i++) pins[i].name = interface->records.items[i]->name;
    TRY(kjit_load_request_toolkit(request, &scan.toolkit));
    TRY(kjit_compile_pins(&scan, pins, count));
    for (size_t i = 0; i < count; i++) TRY(take_pin(interface, interface->records.items[i], &pins[i]));
    return KJIT_OK;
}
