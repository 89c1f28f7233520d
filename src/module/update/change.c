// The three steps are separate functions, so that a task can fetch on one of its threads. kjit_change_make
// takes them in a row.
#include "module/update/change.h"

#include "module/variants/learn.h"

static kjit_status plan(struct change *change) {
    kjit_module *module = change->module;
    kjit_change_end(change);
    change->request = module->request;
    change->generation = module->generation.number;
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

kjit_status kjit_change_fetch(struct change *change, const atomic_bool *cancelled) {
    change->request.cancelled = cancelled;
    return change->is_needed ? change->kind->fetch(change) : KJIT_OK;
}

static bool is_current(const struct change *change) {
    return change->generation == change->module->generation.number;
}

static bool holds(const struct change *change) {
    return is_current(change) && change->kind->holds(change);
}

// Called with the lock held. Loading may take the driver's compiler, or wait for running kernels.
static kjit_status load_and_commit(struct change *change, bool *again) {
    kjit_module *module = change->module;
    struct loaded_image *loaded;
    pthread_mutex_unlock(&module->lock);
    kjit_status status = kjit_loaded_image_create(module->device, &change->request, change->image, &loaded);
    bool is_loaded = status == KJIT_OK;
    if (is_loaded && change->kind->ready) status = change->kind->ready(change, loaded);
    pthread_mutex_lock(&module->lock);
    if (!is_loaded) return status;
    if (status == KJIT_OK && !(*again = !holds(change))) status = change->kind->commit(change, loaded);
    if (*again || status != KJIT_OK) kjit_module_retire(module, loaded);
    return status;
}

kjit_status kjit_change_finish(struct change *change, kjit_status status, bool *again) {
    pthread_mutex_lock(&change->module->lock);
    // A template that failed against the old source may suit the new.
    *again = change->is_needed &&
             (status == KJIT_OK ? !holds(change) : status != KJIT_ERROR_CANCELLED && !is_current(change));
    if (status == KJIT_OK && change->is_needed && !*again) status = load_and_commit(change, again);
    if (*again) status = plan(change);
    *again = *again && status == KJIT_OK;
    if (!*again) status = change->kind->conclude(change, status);
    bool has_retired = change->module->retired;
    pthread_mutex_unlock(&change->module->lock);
    if (status == KJIT_OK && !*again) kjit_learning_recall(change->module);
    if (has_retired) CLEAN_UP(kjit_module_reclaim(change->module));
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
