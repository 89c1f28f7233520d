// Every form of launch ends here. It finds the kernel's code, checks the shape and the arguments, picks a
// variant if values are constant, and hands them to the back end. On a stream that is being captured, it also
// notes what the graph will need.
#include "base/settings.h"
#include "bounds/bounds.h"
#include "device/objects/object.h"
#include "launch/arguments.h"
#include "launch/shape.h"
#include "module/handles.h"
#include "module/variants/copies.h"
#include "module/variants/specialization.h"

#include <string.h>

// A launch with no more arguments than this allocates nothing.
enum { STACK_ARGUMENTS = 64 };

// A graph must not run once the code or the memory that it was checked with is gone. `args` may be NULL.
__attribute__((noinline)) static kjit_status note_needs(kjit_device *device, struct capture *capture,
                                                        const struct binding *binding, const kjit_arg *args,
                                                        void *const *params) {
    const kjit_kernel_info *kernel = binding->attributes.info;
    for (size_t i = 0; i < kernel->param_count; i++) {
        const void *address;
        if (args && kjit_arg_is_object(&args[i])) {
            memcpy(&address, args[i].value, sizeof address);
            TRY(kjit_capture_needs_object(capture, address, args[i].type.pointee_kind));
        }
        if (kernel->param_types[i].kind != KJIT_KIND_POINTER) continue;
        memcpy(&address, params[i], sizeof address);
        if (address) TRY(kjit_capture_needs_memory(capture, device, address));
    }
    TRY(kjit_bounds_note_needs(device, capture, &binding->function, params));
    return binding->is_borrowed ? KJIT_OK : kjit_capture_needs(capture, binding->loaded->family);
}

// One try at a launch.
struct attempt {
    kjit_module *module;
    const kjit_config *config;
    const kjit_arg *args; // It has one of these two, unless it has no arguments.
    void *const *params;
    bool is_dry;                   // Nothing is launched.
    struct specialization *wanted; // Set if it has not launched, for want of this.
};

__attribute__((always_inline)) static inline kjit_status
send(struct attempt *attempt, struct binding *binding, void *const *params, uint64_t marks) {
    kjit_module *module = attempt->module;
    kjit_device *device = module->device;
    struct launch launch;
    struct capture *capture;
    TRY(kjit_shape(device, binding, attempt->config, &launch));
    if (launch.grid[0] == 0) return KJIT_OK;
    TRY(kjit_stream_capture(attempt->config->stream, &capture));
    if (module->watcher) module->watcher->see(module->watcher->self, binding, params);
    if (marks || atomic_load_explicit(&module->learns, memory_order_relaxed)) {
        struct checked_launch checked = {module, binding, &launch, capture, attempt->args, params, marks};
        struct variant_choice choice = {.binding = binding};
        TRY(kjit_variant_choose(&checked, &choice));
        binding = choice.binding;
        attempt->wanted = choice.wanted;
        if (choice.wanted || attempt->is_dry) return KJIT_OK;
    }
    if (capture) TRY(note_needs(device, capture, binding, attempt->args, params));
    if (binding->has_copies) TRY(kjit_copies_refresh(device, binding->loaded, capture, &launch));
    launch.args = attempt->args;
    kjit_suspects_note(&device->suspects, &binding->function, capture);
    // The driver's prototype lacks the const, but it only reads them.
    kjit_status status = device->backend->launch(device->self, &binding->function, &launch, (void **)params);
    if (status != KJIT_OK) return kjit_device_passed(device, status);
    if (capture) kjit_recording_note_launch(capture, &binding->function, &launch);
    return KJIT_OK;
}

// Makes `*config` one of this release's size, in `room` if need be.
static inline kjit_status resize(const kjit_config **config, size_t size, kjit_config *room) {
    if (size == sizeof *room) return KJIT_OK;
    TRY(kjit_copy_options("kjit_config", room, sizeof *room, *config, size));
    *config = room;
    return KJIT_OK;
}

__attribute__((always_inline)) static inline kjit_status
check_and_send(struct attempt *attempt, struct binding *binding, size_t count) {
    TRY(kjit_check_count(binding->attributes.info, count));
    const void *few_params[STACK_ARGUMENTS], **params = few_params;
    struct number few_numbers[STACK_ARGUMENTS], *numbers = few_numbers;
    if (count > STACK_ARGUMENTS) {
        numbers = malloc(count * (sizeof *numbers + sizeof *params));
        if (!numbers) return FAIL_NO_MEMORY();
        params = (const void **)(numbers + count);
    }
    uint64_t marks = 0;
    kjit_status status = kjit_pack_arguments(attempt->module->device, attempt->config->stream, binding,
                                             attempt->args, params, numbers, &marks);
    if (status == KJIT_OK && attempt->is_dry && !marks)
        status =
            FAIL(KJIT_ERROR_ARGUMENT, "%s: no argument is a KJIT_CONSTANT, so there is no variant to build",
                 binding->attributes.info->name);
    if (status == KJIT_OK) status = send(attempt, binding, (void *const *)params, marks);
    if (numbers != few_numbers) free(numbers);
    return status;
}

__attribute__((always_inline)) static inline kjit_status
send_unchecked(struct attempt *attempt, struct binding *binding, size_t count) {
    TRY(kjit_check_count(binding->attributes.info, count));
    for (size_t i = 0; i < count; i++)
        if (!attempt->params[i])
            return FAIL(KJIT_ERROR_ARGUMENT, "%s: params[%zu] is NULL; it must point to the argument",
                        binding->attributes.info->name, i);
    return send(attempt, binding, attempt->params, 0);
}

// A variant is built outside the module, since a reload waits for those who are in it. The kernel may then
// have changed, so the launch starts again.
__attribute__((always_inline)) static inline kjit_status launch(kjit_kernel *kernel, struct attempt *attempt,
                                                                size_t count) {
    for (;;) {
        struct binding *binding;
        struct visit visit;
        TRY(kjit_kernel_enter(kernel, &binding, &visit));
        kjit_status status = attempt->params ? send_unchecked(attempt, binding, count)
                                             : check_and_send(attempt, binding, count);
        kjit_readers_leave(visit);
        if (!attempt->wanted || attempt->is_dry) return status;
        TRY(kjit_specialization_await(attempt->wanted));
        attempt->wanted = NULL;
    }
}

kjit_status kjit_launch_kernel_args_sized(kjit_kernel *kernel, const kjit_config *config, size_t config_size,
                                          const kjit_arg *args, size_t count) {
    REQUIRE_FOR("kjit_launch_kernel", kernel);
    REQUIRE_FOR("kjit_launch_kernel", config);
    if (count) REQUIRE_FOR("kjit_launch_kernel", args);
    kjit_config room;
    TRY(resize(&config, config_size, &room));
    return launch(kernel, &(struct attempt){kernel->module, config, .args = args}, count);
}

kjit_status kjit_launch_args_sized(kjit_module *module, const char *name, const kjit_config *config,
                                   size_t config_size, const kjit_arg *args, size_t count) {
    REQUIRE_FOR("kjit_launch", module);
    REQUIRE_FOR("kjit_launch", name);
    REQUIRE_FOR("kjit_launch", config);
    if (count) REQUIRE_FOR("kjit_launch", args);
    kjit_kernel *kernel = kjit_handles_find(module, name);
    if (!kernel) TRY(kjit_module_kernel(module, name, &kernel));
    return kjit_launch_kernel_args_sized(kernel, config, config_size, args, count);
}

kjit_status kjit_launch_kernel_params_sized(kjit_kernel *kernel, const kjit_config *config,
                                            size_t config_size, void *const *params, size_t count) {
    REQUIRE(kernel);
    REQUIRE(config);
    if (count) REQUIRE(params);
    kjit_config room;
    TRY(resize(&config, config_size, &room));
    return launch(kernel, &(struct attempt){kernel->module, config, .params = params}, count);
}

kjit_status kjit_variant_start_sized(kjit_kernel *kernel, kjit_task **out, const kjit_config *config,
                                     size_t config_size, const kjit_arg *args, size_t count) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(kernel);
    REQUIRE(config);
    if (count) REQUIRE(args);
    kjit_config room;
    TRY(resize(&config, config_size, &room));
    struct attempt attempt = {kernel->module, config, args, .is_dry = true};
    TRY(launch(kernel, &attempt, count));
    return kjit_specialization_start(kernel->module, attempt.wanted, out);
}
