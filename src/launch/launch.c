// Every form of launch ends here. It finds the kernel's code, checks the shape and the arguments, and hands
// them to the back end. On a stream that is being captured, it also notes what the graph will need.
#include "base/settings.h"
#include "device/objects/object.h"
#include "launch/arguments.h"
#include "launch/shape.h"
#include "module/handles.h"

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
    return binding->is_borrowed ? KJIT_OK : kjit_capture_needs(capture, binding->loaded->family);
}

__attribute__((always_inline)) static inline kjit_status send(kjit_device *device, struct binding *binding,
                                                              const kjit_config *config, const kjit_arg *args,
                                                              void *const *params) {
    struct launch launch;
    struct capture *capture;
    TRY(kjit_shape(device, binding, config, &launch));
    if (launch.grid[0] == 0) return KJIT_OK;
    TRY(kjit_stream_capture(config->stream, &capture));
    if (capture) TRY(note_needs(device, capture, binding, args, params));
    // The driver's prototype lacks the const, but it only reads them.
    kjit_status status = device->backend->launch(device->self, &binding->function, &launch, (void **)params);
    if (capture && status == KJIT_OK) kjit_recording_note_launch(capture, &binding->function, &launch);
    return status;
}

// Makes `*config` one of this release's size, in `room` if need be.
static inline kjit_status resize(const kjit_config **config, size_t size, kjit_config *room) {
    if (size == sizeof *room) return KJIT_OK;
    TRY(kjit_copy_options("kjit_config", room, sizeof *room, *config, size));
    *config = room;
    return KJIT_OK;
}

static kjit_status check_and_send(kjit_device *device, struct binding *binding, const kjit_config *config,
                                  const kjit_arg *args, size_t count) {
    TRY(kjit_check_count(binding->attributes.info, count));
    const void *few_params[STACK_ARGUMENTS], **params = few_params;
    struct number few_numbers[STACK_ARGUMENTS], *numbers = few_numbers;
    if (count > STACK_ARGUMENTS) {
        numbers = malloc(count * (sizeof *numbers + sizeof *params));
        if (!numbers) return FAIL_NO_MEMORY();
        params = (const void **)(numbers + count);
    }
    kjit_status status = kjit_pack_arguments(device, config->stream, binding, args, params, numbers);
    if (status == KJIT_OK) status = send(device, binding, config, args, (void *const *)params);
    if (numbers != few_numbers) free(numbers);
    return status;
}

kjit_status kjit_launch_kernel_args_sized(kjit_kernel *kernel, const kjit_config *config, size_t config_size,
                                          const kjit_arg *args, size_t count) {
    REQUIRE(kernel);
    REQUIRE(config);
    if (count) REQUIRE(args);
    struct binding *binding;
    struct visit visit;
    kjit_config room;
    TRY(resize(&config, config_size, &room));
    TRY(kjit_kernel_enter(kernel, &binding, &visit));
    kjit_status status = check_and_send(kernel->module->device, binding, config, args, count);
    kjit_readers_leave(visit);
    return status;
}

kjit_status kjit_launch_args_sized(kjit_module *module, const char *name, const kjit_config *config,
                                   size_t config_size, const kjit_arg *args, size_t count) {
    kjit_kernel *kernel = module && name ? kjit_handles_find(module, name) : NULL;
    if (!kernel) TRY(kjit_module_kernel(module, name, &kernel));
    return kjit_launch_kernel_args_sized(kernel, config, config_size, args, count);
}

kjit_status kjit_launch_kernel_params_sized(kjit_kernel *kernel, const kjit_config *config,
                                            size_t config_size, void *const *params, size_t count) {
    REQUIRE(kernel);
    REQUIRE(config);
    if (count) REQUIRE(params);
    struct binding *binding;
    struct visit visit;
    kjit_config room;
    TRY(resize(&config, config_size, &room));
    TRY(kjit_kernel_enter(kernel, &binding, &visit));
    kjit_status status = kjit_check_count(binding->attributes.info, count);
    for (size_t i = 0; i < count && status == KJIT_OK; i++)
        if (!params[i])
            status = FAIL(KJIT_ERROR_ARGUMENT, "%s: params[%zu] is NULL; it must point to the argument",
                          kernel->name, i);
    if (status == KJIT_OK) status = send(kernel->module->device, binding, config, NULL, params);
    kjit_readers_leave(visit);
    return status;
}
