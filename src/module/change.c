#include "module/change.h"

#include "compile/compile.h"

static kjit_status plan(struct change *change) {
    kjit_module *module = change->module;
    kjit_change_end(change);
    change->request = module->request;
    change->main = module->main;
    change->late_count = module->late_names.count;
    change->is_needed = true;
    return change->kind->plan(change);
}

kjit_status kjit_change_plan(struct change *change) {
    pthread_mutex_lock(&change->module->lock);
    kjit_status status = plan(change);
    pthread_mutex_unlock(&change->module->lock);
    return status;
}

// Notes what a compile would read, so that after a failure only a further edit counts as a change.
static kjit_status watch_inputs(const struct load_request *request, kjit_image **out) {
    struct compile_request scan = {.recipe = &request->recipe, .arch = request->arch, .log = request->log};
    TRY(kjit_toolkit_find(request->cuda_home, &scan.toolkit));
    return kjit_compile_inputs(&scan, out);
}

kjit_status kjit_change_fetch(struct change *change, const atomic_bool *cancelled) {
    if (!change->is_needed) return KJIT_OK;
    // Without them a failure only costs needless reloads.
    if (change->kind == &kjit_reload) (void)watch_inputs(&change->request, &change->inputs);
    change->request.cancelled = cancelled;
    return kjit_obtain(&change->request, &change->image);
}

static bool holds(struct change *change) {
    return change->main == change->module->main && change->kind->holds(change);
}

// Called with the lock held. Loading may take the driver's compiler, or wait for running kernels.
static kjit_status load_and_commit(struct change *change, bool *again) {
    kjit_module *module = change->module;
    void *handle;
    pthread_mutex_unlock(&module->lock);
    kjit_status status = kjit_obtained_load(module->device, &change->request, &change->image, &handle);
    pthread_mutex_lock(&module->lock);
    TRY(status);
    TRY(kjit_module_push_part(module, kjit_image_retain(change->image), handle));
    if (!(*again = !holds(change))) return change->kind->commit(change);
    kjit_module_drop_part(module);
    return KJIT_OK;
}

kjit_status kjit_change_finish(struct change *change, kjit_status status, bool *again) {
    pthread_mutex_lock(&change->module->lock);
    *again = status == KJIT_OK && change->is_needed && !holds(change);
    if (status == KJIT_OK && change->is_needed && !*again) status = load_and_commit(change, again);
    if (*again) status = plan(change);
    *again = *again && status == KJIT_OK;
    if (!*again) status = change->kind->conclude(change, status);
    pthread_mutex_unlock(&change->module->lock);
    return status;
}

void kjit_change_end(struct change *change) {
    kjit_image_free(change->image);
    kjit_image_free(change->inputs);
    kjit_arena_free(&change->arena);
    change->image = change->inputs = NULL;
}

kjit_status kjit_change_make(struct change change) {
    kjit_status status = kjit_change_plan(&change);
    for (bool again = true; again;)
        status = kjit_change_finish(&change, status == KJIT_OK ? kjit_change_fetch(&change, NULL) : status,
                                    &again);
    kjit_change_end(&change);
    return status;
}
