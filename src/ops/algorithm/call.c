// Sorts a call's operands out, finds its plan, and launches. A device keeps its plans in a table, by a
// checksum of all that goes into their source, so a repeated call only hashes its texts.
#include "ops/algorithm/call.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/settings.h"

#include <kjit/debug.h>

#include <limits.h>
#include <pthread.h>
#include <unistd.h>

struct plans {
    pthread_mutex_t lock;
    struct arena arena;
    struct map by_digest;
};

static kjit_status take_settings(struct call *call, const kjit_operand *operand) {
    kjit_module_desc *desc = &call->settings;
    TRY(kjit_copy_options("kjit_module_desc", desc, sizeof *desc, operand->settings, operand->settings_size));
    if (!desc->name && !desc->path && !desc->instantiate && !desc->link && !desc->assertions) return KJIT_OK;
    return REFUSE(
        call, "KJIT_USING takes no %s; to use a file, #include it in .code, and give its folder in .options",
        ".name, .path, .instantiate, .link or .assertions");
}

kjit_status kjit_call_begin(struct call *call, const kjit_operand *operands, size_t count) {
    if (!call->device) return REFUSE(call, "%s is NULL", "the device");
    if (count && !operands) return REFUSE(call, "%s is NULL", "the array of operands");
    if (call->count > PTRDIFF_MAX) return REFUSE(call, "the count is %zu; is it negative?", call->count);
    call->settings_place = SIZE_MAX;
    for (const kjit_operand *it = operands; count--; it++) {
        if (it->spelling_) {
            call->spelling = it->spelling_;
            call->spelled_count = (size_t)(it - operands);
        } else if (it->settings) {
            if (call->settings_place != SIZE_MAX) return REFUSE(call, "%s is given twice", "KJIT_USING");
            call->settings_place = call->operand_count;
            TRY(take_settings(call, it));
        } else {
            if (call->operand_count == MOST_OPERANDS)
                return REFUSE(call, "it takes up to %d operands", MOST_OPERANDS);
            if (!it->arg.value) return REFUSE(call, "operand %zu has no .arg.value", call->operand_count + 1);
            call->operands[call->operand_count++] = it;
        }
    }
    if (!call->settings.more_options) call->settings.more_options = kjit_env("KJIT_OPTIONS");
    return kjit_stream_is_recording(call->device, call->stream, &call->is_recording);
}

// A checksum of many small pieces, which costs far less if they are gathered first.
struct summary {
    struct digest so_far;
    size_t size;
    char gathered[240];
};

static void add_bytes(struct summary *summary, const void *bytes, size_t size) {
    if (size <= sizeof summary->gathered - summary->size) {
        memcpy(summary->gathered + summary->size, bytes, size);
        summary->size += size;
        return;
    }
    summary->so_far =
        kjit_digest_more(kjit_digest_more(summary->so_far, summary->gathered, summary->size), bytes, size);
    summary->size = 0;
}

static void add_text(struct summary *summary, const char *text) {
    add_bytes(summary, &(bool){text}, sizeof(bool));
    if (text) add_bytes(summary, text, strlen(text) + 1);
}

static void add_operand(struct summary *summary, const kjit_operand *operand) {
    const bool facts[] = {kjit_operand_is_array(operand), operand->arg.type.flags & KJIT_TYPE_CONST};
    add_bytes(summary, facts, sizeof facts);
    add_text(summary, operand->name);
    add_text(summary, kjit_operand_type(operand));
}

static struct digest digest_of(const struct call *call) {
    const kjit_module_desc *settings = &call->settings;
    const uint64_t facts[] = {(uintptr_t)call->form, call->writable, call->operand_count,
                              call->settings_place, call->out ? call->out->arg.type.pointee_size : 0};
    struct summary summary = {0};
    add_bytes(&summary, facts, sizeof facts);
    add_bytes(&summary, call->constants, sizeof call->constants);
    for (size_t i = 0; i < TEXTS; i++) add_text(&summary, call->texts[i]);
    for (size_t i = 0; i < call->operand_count; i++) add_operand(&summary, call->operands[i]);
    if (call->out) add_operand(&summary, call->out);
    add_text(&summary, call->spelling);
    add_text(&summary, settings->code);
    add_text(&summary, settings->arch);
    add_text(&summary, settings->compiler);
    add_text(&summary, settings->cuda_home);
    add_text(&summary, settings->cache_dir);
    add_text(&summary, settings->more_options);
    for (const char *const *it = settings->options; it && *it; it++) add_text(&summary, *it);
    add_text(&summary, NULL);
    char folder[PATH_MAX]; // An option may have a relative path.
    if (kjit_call_has_options(call)) add_text(&summary, getcwd(folder, sizeof folder));
    for (const kjit_header *it = settings->headers; it && it->name; it++) {
        add_text(&summary, it->name);
        add_text(&summary, it->code);
    }
    return kjit_digest_more(summary.so_far, summary.gathered, summary.size);
}

static kjit_status build(const struct call *call, struct arena *arena, struct plan *plan) {
    TRY(kjit_texts_read(call, arena, plan));
    TRY(kjit_source_load(call, plan, &plan->module));
    for (size_t i = 0; i < MOST_KERNELS && call->form->kernels[i].name; i++)
        TRY(kjit_module_kernel(plan->module, call->form->kernels[i].name, &plan->kernels[i]));
    return KJIT_OK;
}

// No lock is held while it compiles. Of two threads that build one plan, the first to finish has it kept.
// An outdated plan stays loaded, since a graph or another thread may use it.
static kjit_status add_plan(struct call *call, struct plans *plans, struct digest digest) {
    const struct plan *outdated = call->plan;
    struct arena arena = {0};
    struct plan *plan = kjit_arena_alloc(&arena, 1, sizeof *plan);
    const char *key = kjit_arena_copy(&arena, &digest, sizeof digest);
    kjit_status status = plan && key ? build(call, &arena, plan) : FAIL_NO_MEMORY();
    if (status == KJIT_OK) {
        pthread_mutex_lock(&plans->lock);
        call->plan = kjit_map_get(&plans->by_digest, key, sizeof digest);
        if (call->plan == outdated &&
            kjit_map_put(&plans->arena, &plans->by_digest, key, sizeof digest, plan)) {
            kjit_arena_absorb(&plans->arena, &arena);
            call->plan = plan;
        }
        pthread_mutex_unlock(&plans->lock);
        if (call->plan == plan) return KJIT_OK;
        if (call->plan == outdated) status = FAIL_NO_MEMORY();
    }
    if (plan) kjit_module_unload(plan->module);
    kjit_arena_free(&arena);
    return status;
}

// The modules are the device's, and have gone already.
static void release_plans(void *plans) {
    kjit_arena_free(&((struct plans *)plans)->arena);
}

kjit_status kjit_call_plan(struct call *call) {
    static const char key;
    void *state;
    TRY(kjit_device_state(call->device, &key, sizeof(struct plans), release_plans, &state));
    struct plans *plans = state;
    struct digest digest = digest_of(call);
    pthread_mutex_lock(&plans->lock);
    call->plan = kjit_map_get(&plans->by_digest, (const char *)&digest, sizeof digest);
    pthread_mutex_unlock(&plans->lock);
    bool serves = call->plan && !(call->plan->is_in_doubt && kjit_module_changed(call->plan->module));
    return serves ? KJIT_OK : add_plan(call, plans, digest);
}

// A count goes to the bounds check. Not where numbers have another type's name: as a view they would pass for
// vectors, which the count does not count.
static kjit_arg argument_of(const kjit_operand *operand, kjit_view *view) {
    const kjit_type type = operand->arg.type;
    const void *pointer;
    if (!operand->has_count || !kjit_operand_is_array(operand) ||
        (operand->type_name && type.pointee_kind != KJIT_KIND_STRUCT))
        return operand->arg;
    memcpy(&pointer, operand->arg.value, sizeof pointer);
    *view = (kjit_view){0};
    return kjit_arg_within_(view, pointer, operand->count, type);
}

kjit_status kjit_call_launch(const struct call *call, int kernel, size_t blocks, int threads,
                             size_t shared_bytes, const kjit_arg *own, size_t own_count) {
    kjit_arg args[MOST_OPERANDS + MOST_OWN_PARAMETERS];
    kjit_view views[MOST_OPERANDS];
    for (size_t i = 0; i < call->operand_count; i++) args[i] = argument_of(call->operands[i], &views[i]);
    memcpy(args + call->operand_count, own, own_count * sizeof *own);
    kjit_config config = {
        .grid = {(int64_t)blocks}, .block = {threads}, .shared_bytes = shared_bytes, .stream = call->stream};
    return kjit_launch_kernel_args(call->plan->kernels[kernel], &config, args,
                                   call->operand_count + own_count);
}
