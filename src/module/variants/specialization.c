// Folds in the source where it can, as wrapper.h says, and otherwise in the general kernel's PTX. Either way
// the result joins the module as any variant does. A failure takes a slot of the table too, so that it is not
// tried again at each launch.
#include "module/variants/specialization.h"

#include "base/buffer.h"
#include "base/log.h"
#include "module/task.h"
#include "module/variants/notes.h"
#include "module/variants/sharing.h"
#include "module/variants/wrapper.h"

#include <inttypes.h>

enum { MOST_VALUES_SHOWN = 32 };

static kjit_status create(kjit_module *module, struct binding *general, struct specialization **out) {
    struct arena arena = {0};
    struct specialization *made = *out = kjit_arena_alloc(&arena, 1, sizeof *made);
    if (!made) return FAIL_NO_MEMORY();
    *made = (struct specialization){arena,
                                    {&kjit_specializing, module, .specialization = made},
                                    .image = kjit_image_retain(general->loaded->whole),
                                    .kernel = general->attributes.info,
                                    .family = general->loaded->family,
                                    .general = general,
                                    .general_shared_bytes = general->function.shared_bytes};
    return KJIT_OK;
}

void kjit_specialization_free(struct specialization *specialization) {
    if (!specialization) return;
    struct arena arena = specialization->arena;
    kjit_change_end(&specialization->change);
    kjit_image_free(specialization->image);
    kjit_arena_free(&arena);
}

static kjit_status own_values(struct arena *arena, struct folding *folding) {
    folding->values.items = (void *)kjit_arena_copy(arena, folding->values.items,
                                                    folding->values.count * sizeof *folding->values.items);
    return folding->values.items ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status count_resident(const kjit_device *device, struct binding *binding, const uint32_t block[3],
                                  uint64_t *out) {
    int each;
    TRY(device->backend->occupancy(device->self, &binding->function, (int)(block[0] * block[1] * block[2]), 0,
                                   &each));
    *out = (uint64_t)each * (uint64_t)device->info.multiprocessors;
    return KJIT_OK;
}

kjit_status kjit_specialization_create(kjit_module *module, struct binding *general,
                                       const struct variant *wanted, struct specialization **out) {
    struct specialization *made;
    TRY(create(module, general, &made));
    struct folding *folding = &made->variant.folding;
    made->variant = *wanted;
    kjit_status status = own_values(&made->arena, folding);
    if (status == KJIT_OK)
        status = count_resident(module->device, general, folding->block, &made->variant.general_resident);
    if (status != KJIT_OK) {
        kjit_specialization_free(made);
        return status;
    }
    *out = made;
    return KJIT_OK;
}

kjit_status kjit_twin_wanted(kjit_module *module, struct binding *binding, struct specialization **out) {
    const struct variants *variants = binding->variants;
    if (!binding->has_copies || !module->device->context || (variants && variants->has_twin)) return KJIT_OK;
    TRY(create(module, binding, out));
    (*out)->is_twin = true;
    return KJIT_OK;
}

static bool is_same(const struct variant *a, const struct variant *b) {
    const struct folded_value *these = a->folding.values.items, *those = b->folding.values.items;
    bool same = a->marks == b->marks && a->folding.values.count == b->folding.values.count &&
                memcmp(a->folding.block, b->folding.block, sizeof a->folding.block) == 0;
    for (size_t i = 0; same && i < a->folding.values.count; i++)
        same = these[i].param == those[i].param && these[i].offset == those[i].offset &&
               these[i].bits == those[i].bits;
    return same;
}

// False once the general kernel has gone, or another thread has filled the slot.
static bool is_wanted(const struct specialization *self) {
    if (self->change.module->main->family != self->family) return false;
    const struct variants *variants = self->general->variants;
    if (!variants) return true;
    if (self->is_twin) return !variants->has_twin;
    for (size_t i = 0; i < variants->count; i++)
        if (is_same(variants->slots[i], &self->variant)) return false;
    return variants->count < KJIT_MAX_VARIANTS;
}

static kjit_status plan(struct change *change) {
    struct specialization *self = change->specialization;
    if (!(change->is_needed = is_wanted(self))) return KJIT_OK;
    TRY(kjit_variants_make(change->module, self->general));
    TRY(kjit_variant_plan(change));
    // The cache would explain a miss by the wrapper, which is no news to the user.
    if (change->request.log == KJIT_LOG_INFO) change->request.log = KJIT_LOG_WARNING;
    change->request.no_compile |= self->is_cached_only;
    change->sharing->is_specialised = !self->is_twin;
    change->sharing->copies_nothing = self->is_twin;
    return KJIT_OK;
}

// Makes the change's image one that borrows from `from`, and has only one kernel, under the general one's
// name.
static kjit_status single_out(struct change *change, kjit_image *from, const kjit_kernel_info *kernel) {
    kjit_image *image;
    TRY(kjit_image_borrow(from, &image));
    kjit_image_free(change->image);
    change->image = image;
    kjit_image_keep_kernel(image, kernel);
    kjit_kernel_info *own = (void *)kjit_arena_copy(&image->arena, kernel, sizeof *kernel);
    if (!own || !(own->name = kjit_arena_string(&image->arena, change->specialization->kernel->name)) ||
        !(own->signature = kjit_arena_string(&image->arena, change->specialization->kernel->signature)))
        return FAIL_NO_MEMORY();
    image->kernels.items = own;
    kjit_image_seal(image, KJIT_ORIGIN_BUILT);
    return KJIT_OK;
}

// Edits the PTX of the change's image where that helps, and studies what comes of it.
static kjit_status drop_param_copy(struct change *change, struct kernel_traits *traits) {
    kjit_image *image = change->image;
    const char *before = image->ptx.data;
    TRY(kjit_ptx_drop_param_copy(&image->arena, image->ptx, traits, &change->specialization->variant.folding,
                                 &image->ptx));
    if (image->ptx.data == before) return KJIT_OK;
    change->sharing->is_edited = true;
    return kjit_ptx_study(&change->arena, image->ptx, image->kernels.items->symbol, traits);
}

// KJIT_ERROR_UNSUPPORTED says why the kernel has to be folded in its PTX.
static kjit_status fold_in_source(struct change *change, const struct general_kernel *general) {
    struct arena *arena = &change->arena;
    const kjit_kernel_info *kernel;
    struct kernel_traits wrapper;
    const char *symbol, *obstacle = kjit_wrapper_obstacle(general);
    if (obstacle) return FAIL(KJIT_ERROR_UNSUPPORTED, "%s", obstacle);
    TRY(kjit_wrapper_add(arena, general, &change->specialization->variant.folding, &change->request.recipe,
                         &symbol));
    TRY(kjit_variant_obtain(change));
    TRY(kjit_match_kernel(change->image, symbol, &kernel));
    if (!kernel) return FAIL(KJIT_ERROR_UNSUPPORTED, "the compiler left it out");
    TRY(single_out(change, change->image, kernel));
    kjit_image *image = change->image;
    TRY(kjit_ptx_study(arena, image->ptx, symbol, &wrapper));
    TRY(drop_param_copy(change, &wrapper));
    if ((obstacle = kjit_wrapper_flaw(general, &wrapper)))
        return FAIL(KJIT_ERROR_UNSUPPORTED, "%s", obstacle);
    if (general->traits.has_other_directives) {
        change->sharing->is_edited = true;
        TRY(kjit_ptx_set_directives(&image->arena, image->ptx, &wrapper, general->traits.directives,
                                    &image->ptx));
    }
    return kjit_sharing_prepare(change, image->kernels.items);
}

static kjit_status fold_in_ptx(struct change *change, const struct general_kernel *general) {
    const struct specialization *self = change->specialization;
    struct kernel_traits traits = general->traits;
    TRY(single_out(change, self->image, self->kernel));
    kjit_image *image = change->image;
    change->sharing->is_edited = true;
    if (!self->is_twin) {
        TRY(drop_param_copy(change, &traits));
        TRY(kjit_ptx_fold(&image->arena, image->ptx, &traits, &self->variant.folding, &image->ptx));
    }
    return kjit_sharing_prepare(change, image->kernels.items);
}

static kjit_status fetch(struct change *change) {
    struct specialization *self = change->specialization;
    struct general_kernel general = {self->image, .info = self->kernel};
    TRY(kjit_ptx_study(&change->arena, self->image->ptx, self->kernel->symbol, &general.traits));
    self->not_in_source = NULL;
    if (self->is_twin) return fold_in_ptx(change, &general);
    struct recipe plain = change->request.recipe;
    // The cache keeps no errors, and this one would come again for any values.
    const struct note refusal = {&change->request.intermediates, self->image, self->kernel, "refused call"};
    bool is_refused = kjit_note_read(&refusal, &(char){0}, 1);
    kjit_status status = is_refused ? KJIT_ERROR_COMPILE : fold_in_source(change, &general);
    change->request.recipe = plain;
    if (status == KJIT_OK || status == KJIT_ERROR_CANCELLED || status == KJIT_ERROR_OUT_OF_MEMORY)
        return status;
    if (!is_refused) kjit_log(change->request.log, KJIT_LOG_DEBUG, "%s", kjit_last_error());
    self->not_in_source = kjit_arena_string(
        &change->arena, status == KJIT_ERROR_COMPILE ? "a call to it does not compile" : kjit_last_error());
    if (!self->not_in_source) return FAIL_NO_MEMORY();
    TRY(fold_in_ptx(change, &general));
    if (status == KJIT_ERROR_COMPILE && !is_refused) kjit_note_write(&refusal, "", 1);
    return KJIT_OK;
}

// The driver loads a kernel's code when it is first asked for, which no launch should wait for.
static kjit_status ready(struct change *change, struct loaded_image *loaded) {
    struct specialization *self = change->specialization;
    struct variant *variant = &self->variant;
    const uint32_t *block = variant->folding.block;
    TRY(kjit_bind_in_image(change->module, loaded, loaded->image->kernels.items, &variant->binding));
    if (self->is_twin) return KJIT_OK;
    if (block[0] * block[1] * block[2] > (uint32_t)variant->binding->function.max_block_threads ||
        variant->binding->function.shared_bytes > self->general_shared_bytes)
        return FAIL(KJIT_ERROR_RESOURCES,
                    "the variant needs more registers or shared memory than its block can have");
    return count_resident(change->module->device, variant->binding, block, &variant->resident);
}

static bool holds(const struct change *change) {
    return is_wanted(change->specialization) && kjit_sharing_holds(change->module, change->sharing);
}

static void spell_value(struct buffer *text, const struct folded_value *value) {
    int spare = 64 - 8 * value->size;
    double real;
    float single;
    memcpy(&real, &value->bits, sizeof real);
    memcpy(&single, &value->bits, sizeof single);
    if (value->kind == KJIT_KIND_FLOAT && value->size >= sizeof single)
        kjit_buffer_format(text, "%g", value->size == sizeof single ? (double)single : real);
    else if (value->kind == KJIT_KIND_SIGNED)
        kjit_buffer_format(text, "%" PRId64, (int64_t)(value->bits << spare) >> spare);
    else
        kjit_buffer_format(text, value->kind >= KJIT_KIND_FLOAT ? "%#" PRIx64 : "%" PRIu64, value->bits);
}

// As a call, such as "blur(_, _, 2, {640, 480})".
void kjit_specialization_log(struct specialization *self, const char *ending) {
    kjit_log_level level = self->change.module->request.log;
    if (self->is_logged || !kjit_log_wanted(level, KJIT_LOG_INFO)) return;
    self->is_logged = true;
    const struct folding *folding = &self->variant.folding;
    const struct folded_value *values = folding->values.items;
    struct buffer text = {0};
    for (size_t param = 0, at = 0; param < self->kernel->param_count; param++) {
        bool is_struct = self->kernel->param_types[param].kind == KJIT_KIND_STRUCT;
        size_t count = 0;
        kjit_buffer_text(&text, param ? ", " : "");
        for (; at < folding->values.count && values[at].param == param; at++, count++) {
            if (count <= MOST_VALUES_SHOWN) kjit_buffer_text(&text, count ? ", " : is_struct ? "{" : "");
            if (count < MOST_VALUES_SHOWN) spell_value(&text, &values[at]);
            if (count == MOST_VALUES_SHOWN) kjit_buffer_text(&text, "...");
        }
        kjit_buffer_text(&text, !count ? "_" : is_struct ? "}" : "");
    }
    kjit_log(level, KJIT_LOG_INFO, "specialised %s(%s) for blocks of %u x %u x %u, in %s%s%s",
             self->kernel->name, kjit_buffer_string(&text), folding->block[0], folding->block[1],
             folding->block[2], self->not_in_source ? "the PTX, since " : "the source",
             self->not_in_source ? self->not_in_source : "", ending);
    kjit_buffer_free(&text);
}

// Makes the table's own copy. Publishing it cannot fail.
static kjit_status keep(const struct specialization *self, struct variant **out) {
    struct arena *arena = &self->general->loaded->arena;
    if (!(*out = (void *)kjit_arena_copy(arena, &self->variant, sizeof **out))) return FAIL_NO_MEMORY();
    return own_values(arena, &(*out)->folding);
}

static void publish(struct variants *variants, const struct variant *variant) {
    variants->slots[variants->count] = variant;
    variants->count++;
}

static kjit_status commit(struct change *change, struct loaded_image *loaded) {
    struct specialization *self = change->specialization;
    struct variant *variant;
    TRY(keep(self, &variant));
    TRY(kjit_sharing_join(change->module, change->sharing, loaded));
    variant->binding->has_copies = loaded->copies.count;
    loaded->is_recalled = true;
    if (self->is_twin) {
        self->general->attributes.native = variant->binding->attributes.native;
        self->general->variants->has_twin = true;
        return KJIT_OK;
    }
    publish(self->general->variants, variant);
    kjit_specialization_log(self, "");
    return KJIT_OK;
}

static void warn(const kjit_module *module, const struct binding *general, const char *why) {
    if (atomic_exchange(&general->variants->warned_of_failure, true)) return;
    kjit_log(module->request.log, KJIT_LOG_WARNING,
             "%s cannot be specialised, so the general kernel runs: %s", general->attributes.info->name, why);
}

static kjit_status conclude(struct change *change, kjit_status status) {
    struct specialization *self = change->specialization;
    struct variant *variant;
    self->is_settled = status == KJIT_OK || self->is_cached_only || !is_wanted(self);
    if (self->is_settled || self->is_twin || status == KJIT_ERROR_CANCELLED || !self->general->variants)
        return status;
    self->variant.binding = NULL;
    TRY(keep(self, &variant));
    publish(self->general->variants, variant);
    self->is_settled = true;
    warn(change->module, self->general, kjit_last_error());
    return FAIL(status, "cannot specialise %s: %s", self->kernel->name, kjit_last_error());
}

const struct change_kind kjit_specializing = {plan, fetch, holds, commit, conclude, ready};

kjit_status kjit_specialization_await(struct specialization *specialization) {
    kjit_status status = kjit_change_make(specialization->change);
    if (specialization->is_settled) status = KJIT_OK;
    kjit_specialization_free(specialization);
    return status;
}

kjit_status kjit_specialization_refuse_borrowed(const struct checked_launch *checked) {
    if (checked->general->variants) return KJIT_OK;
    pthread_mutex_lock(&checked->module->lock);
    kjit_status status = kjit_variants_make(checked->module, checked->general);
    pthread_mutex_unlock(&checked->module->lock);
    if (status == KJIT_OK) warn(checked->module, checked->general, "it is another library's machine code");
    return status;
}

// A task's item is a pointer to the specialization, which it takes from its starter.
static kjit_status plan_item(void *item, size_t index, const void *argument, size_t *jobs) {
    struct specialization **given = (struct specialization **)argument, *self = *given;
    (void)index;
    *(struct specialization **)item = self;
    *given = NULL;
    *jobs = 1;
    return kjit_change_plan(&self->change);
}

static kjit_status fetch_item(void *item, const atomic_bool *cancelled) {
    return kjit_change_fetch(&(*(struct specialization **)item)->change, cancelled);
}

static kjit_status finish_item(void *item, kjit_status status, bool *again) {
    return kjit_change_finish(&(*(struct specialization **)item)->change, status, again);
}

static void drop_item(void *item, bool abandoned) {
    (void)abandoned;
    kjit_specialization_free(*(struct specialization **)item);
}

kjit_status kjit_specialization_start(kjit_module *module, struct specialization *specialization,
                                      kjit_task **out) {
    static const struct task_kind KIND = {sizeof(void *), plan_item, fetch_item, finish_item, drop_item};
    kjit_status status =
        kjit_task_start(&(struct task_desc){&KIND, specialization != NULL, (const void *)&specialization,
                                            module->device, module},
                        out);
    kjit_specialization_free(specialization);
    return status;
}
