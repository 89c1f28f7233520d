// A launch compares its values with those of each variant in turn. Values are compared as bits, so that 0.0
// and -0.0 differ and a NaN is itself. A struct is compared number by number, so its padding does not count.
#include "module/variants/table.h"

#include "base/log.h"
#include "base/types/types.h"
#include "module/variants/learn.h"
#include "module/variants/specialization.h"

static kjit_status list_numbers(struct arena *arena, const struct layout *layout, struct folded_value at,
                                size_t most, struct folding *out) {
    at.offset = (uint16_t)(at.offset + layout->offset);
    const struct layout *children = layout->children.items;
    if (layout->kind == KJIT_KIND_STRUCT)
        for (size_t i = 0; i < layout->children.count; i++)
            TRY(list_numbers(arena, &children[i], at, most, out));
    bool is_number = kjit_kind_is_number(layout->kind);
    bool is_array = layout->kind == LAYOUT_ARRAY && layout->children.count;
    uint64_t step = is_array ? children->size : is_number ? sizeof at.bits : 0;
    for (uint64_t done = 0; step && done < layout->size && out->values.count < most; done += step) {
        at.kind = layout->kind;
        at.size = (uint8_t)(layout->size - done < step ? layout->size - done : step);
        if (is_array) TRY(list_numbers(arena, children, at, most, out));
        if (is_number && !PUSH(arena, &out->values, at)) return FAIL_NO_MEMORY();
        at.offset = (uint16_t)(at.offset + step);
    }
    return KJIT_OK;
}

kjit_status kjit_values_list(struct arena *arena, const struct binding *general, size_t param, size_t most,
                             struct folding *out) {
    kjit_type type = general->attributes.info->param_types[param];
    struct layout layout = {type.kind == KJIT_KIND_RAW ? KJIT_KIND_UNSIGNED : type.kind, .size = type.size};
    if (type.kind == KJIT_KIND_STRUCT && general->layouts) layout = general->layouts[param];
    return list_numbers(arena, &layout, (struct folded_value){.param = (uint16_t)param}, most, out);
}

kjit_status kjit_variants_make(kjit_module *module, struct binding *general) {
    if (general->variants) return KJIT_OK;
    struct arena *arena = general->is_borrowed ? &module->arena : &general->loaded->arena;
    general->variants = kjit_arena_alloc(arena, 1, sizeof(struct variants));
    return general->variants ? KJIT_OK : FAIL_NO_MEMORY();
}

static bool has_block(const struct variant *variant, const struct launch *launch) {
    return memcmp(variant->folding.block, launch->block, sizeof launch->block) == 0;
}

static bool has_values(const struct variant *variant, void *const *params) {
    const struct folded_value *values = variant->folding.values.items;
    for (size_t i = 0, count = variant->folding.values.count; i < count; i++)
        if (kjit_value_read(params, &values[i]) != values[i].bits) return false;
    return true;
}

// The oldest variant that was made for this launch's values, or NULL.
static const struct variant *find(const struct checked_launch *checked) {
    const struct variants *variants = checked->general->variants;
    for (size_t i = 0, count = variants ? variants->count : 0; i < count; i++) {
        const struct variant *variant = variants->slots[i];
        if (variant->marks == checked->marks && has_block(variant, checked->launch) &&
            has_values(variant, checked->params))
            return variant;
    }
    return NULL;
}

// How many variants have another value for the parameter than this launch has.
static size_t count_differing(const struct checked_launch *checked, size_t param) {
    size_t count = 0;
    for (size_t i = 0; i < KJIT_MAX_VARIANTS; i++) {
        const struct folding *folding = &checked->general->variants->slots[i]->folding;
        bool differs = false;
        for (size_t k = 0; k < folding->values.count; k++) {
            const struct folded_value *value = &folding->values.items[k];
            differs |= value->param == param && kjit_value_read(checked->params, value) != value->bits;
        }
        count += differs;
    }
    return count;
}

static void warn_of_limit(const struct checked_launch *checked) {
    const kjit_kernel_info *kernel = checked->general->attributes.info;
    char culprit[160] = "the block's shape";
    size_t most = 0;
    if (checked->general->variants->warned_of_limit ||
        atomic_exchange(&checked->general->variants->warned_of_limit, true))
        return;
    for (size_t i = 0; i < KJIT_MAX_VARIANTS; i++)
        most += !has_block(checked->general->variants->slots[i], checked->launch);
    for (size_t param = 0; param < kernel->param_count; param++) {
        size_t count = count_differing(checked, param);
        if (count <= most) continue;
        most = count;
        snprintf(culprit, sizeof culprit, "argument %zu (%.100s)", param + 1, kernel->param_spellings[param]);
    }
    kjit_log(checked->module->request.log, KJIT_LOG_WARNING,
             "%s has %d variants, so the general kernel runs for any other: %s keeps changing; use "
             "KJIT_CONSTANT only for what takes a few values",
             kernel->name, KJIT_MAX_VARIANTS, culprit);
}

static kjit_status want_marked(const struct checked_launch *checked, struct specialization **wanted) {
    struct arena arena = {0};
    struct variant variant = {.marks = checked->marks};
    struct folding *folding = &variant.folding;
    kjit_status status = KJIT_OK;
    for (size_t i = 0; i < checked->general->attributes.info->param_count && status == KJIT_OK; i++)
        if (kjit_arg_is_constant(checked->args[i]))
            status = kjit_values_list(&arena, checked->general, i, SIZE_MAX, folding);
    memcpy(folding->block, checked->launch->block, sizeof folding->block);
    for (size_t i = 0; i < folding->values.count; i++)
        folding->values.items[i].bits = kjit_value_read(checked->params, &folding->values.items[i]);
    if (status == KJIT_OK)
        status = kjit_specialization_create(checked->module, checked->general, &variant, wanted);
    kjit_arena_free(&arena);
    return status;
}

// A variant may need more registers. If blocks wait for each other, all must still fit on the device at once.
// A cooperative launch says that they do, and a program that has not asked for the variant may be relying on
// it.
static bool may_starve(const struct checked_launch *checked, const struct variant *variant) {
    const struct launch *launch = checked->launch;
    if (variant->resident >= variant->general_resident || (checked->marks && !launch->cooperative))
        return false;
    uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    bool has_clusters = launch->cluster[0] || checked->general->function.cluster[0];
    return blocks <= variant->general_resident && (blocks > variant->resident || has_clusters);
}

// Kept out of line, so that the usual case stays short.
__attribute__((noinline)) static kjit_status miss(const struct checked_launch *checked,
                                                  struct specialization **wanted) {
    const struct variants *variants = checked->general->variants;
    bool is_full = variants && variants->count == KJIT_MAX_VARIANTS;
    if (!checked->marks) {
        if (!is_full && !checked->general->is_borrowed) kjit_learn(checked);
        return KJIT_OK;
    }
    if (checked->general->is_borrowed) return kjit_specialization_refuse_borrowed(checked);
    if (!is_full) return want_marked(checked, wanted);
    warn_of_limit(checked);
    return KJIT_OK;
}

kjit_status kjit_variant_choose(const struct checked_launch *checked, struct variant_choice *choice) {
    // The application may give the nodes of its own graph other arguments.
    if (!checked->marks && checked->capture && checked->capture->is_foreign) return KJIT_OK;
    const struct variant *variant = find(checked);
    if (!variant) return miss(checked, &choice->wanted);
    if (variant->binding && !may_starve(checked, variant)) choice->binding = variant->binding;
    return KJIT_OK;
}

size_t kjit_kernel_variant_count(kjit_kernel *kernel) {
    struct binding *general;
    struct visit visit;
    if (!kernel || kjit_kernel_enter(kernel, &general, &visit) != KJIT_OK) return 0;
    const struct variants *variants = general->variants;
    size_t loaded = 0;
    for (size_t i = 0, count = variants ? variants->count : 0; i < count; i++)
        loaded += variants->slots[i]->binding != NULL;
    kjit_readers_leave(visit);
    return loaded;
}
