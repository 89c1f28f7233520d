// An argument of exactly the parameter's type passes on one comparison. Any other goes through the rules of
// docs/arguments.md, and a number is converted into the launch's own storage.
#include "launch/arguments.h"

#include "base/text.h"
#include "base/types/types.h"
#include "device/objects/object.h"

#include <kjit/debug.h>

#include <string.h>

// One argument and the parameter that it is for.
struct argument_slot {
    const kjit_kernel_info *kernel;
    size_t index;
    const kjit_arg *arg;
    const kjit_view *view; // NULL unless the argument is one.
    kjit_type param;
    const struct binding *binding;
    const kjit_stream *stream;
};

// Stands for an empty class, which alignment can make as large as all the parameters may be.
static unsigned char zeros[32768];

// `advice` follows the signature.
static kjit_status refuse(const struct argument_slot *slot, const char *argument, const char *advice) {
    const kjit_kernel_info *kernel = slot->kernel;
    const char *name = kernel->param_names[slot->index];
    return FAIL(KJIT_ERROR_ARGUMENT, "%s: argument %zu is %s, but the kernel takes %s%s%s (%s)%s",
                kernel->name, slot->index + 1, argument, kernel->param_spellings[slot->index],
                *name ? " for " : "", name, kernel->signature, advice);
}

__attribute__((cold)) static kjit_status refuse_type(const struct argument_slot *slot) {
    kjit_type arg = slot->arg->type, param = slot->param;
    char advice[64] = "";
    // A struct's name does not tell its size.
    if (arg.kind == KJIT_KIND_POINTER && param.pointee_kind == KJIT_KIND_STRUCT)
        snprintf(advice, sizeof advice, "; what that points to has %zu bytes", (size_t)param.pointee_size);
    else if (param.kind == KJIT_KIND_STRUCT || arg.kind == KJIT_KIND_RAW)
        snprintf(advice, sizeof advice, "; that has %u bytes", param.size);
    else if (param.kind == KJIT_KIND_EMPTY)
        snprintf(advice, sizeof advice, "; pass KJIT_EMPTY for it");
    else if (param.kind == KJIT_KIND_POINTER && arg.kind == KJIT_KIND_UNSIGNED && arg.size == 8)
        snprintf(advice, sizeof advice, "; pass a CUdeviceptr as KJIT_RAW(address)");
    return refuse(slot, kjit_type_spell(arg).text, advice);
}

__attribute__((cold)) static kjit_status refuse_address(const struct argument_slot *slot,
                                                        const void *address) {
    if (kjit_address_is_stale(address))
        return FAIL(KJIT_ERROR_ARGUMENT, "%s: the address in argument %zu " STALE_ADDRESS, slot->kernel->name,
                    slot->index + 1);
    return FAIL(KJIT_ERROR_ARGUMENT,
                "%s: argument %zu is %p, which the device cannot reach (%s); it is host memory, freed, or "
                "another device's. Use kjit_alloc and kjit_copy",
                slot->kernel->name, slot->index + 1, address, slot->kernel->signature);
}

// "const Params *" as "Params".
static struct bytes pointee_name(const char *spelling) {
    if (kjit_starts_with(spelling, "const ")) spelling += strlen("const ");
    size_t size = strlen(spelling);
    size -= size && strchr("*&", spelling[size - 1]);
    return (struct bytes){spelling, size - (size && spelling[size - 1] == ' ')};
}

static kjit_status check_members(const struct argument_slot *slot) {
    const struct binding *binding = slot->binding;
    uint16_t bits = slot->arg->type.flags & KJIT_TYPE_LAYOUT;
    if (!bits || !binding->layouts) return KJIT_OK;
    const struct layout *layout = &binding->layouts[slot->index];
    struct host_layout room;
    const struct host_layout *host;
    struct mismatch mismatch;
    const char *name = slot->kernel->param_names[slot->index];
    TRY(kjit_host_layout(slot->arg->type, &room, &host));
    if (!kjit_layout_fits(host, layout, 0, layout->size,
                          pointee_name(slot->kernel->param_spellings[slot->index]), &mismatch))
        return FAIL(KJIT_ERROR_ARGUMENT, "%s: argument %zu %s %s; the kernel is %s%s%s", slot->kernel->name,
                    slot->index + 1, slot->param.kind == KJIT_KIND_POINTER ? "points to what has" : "has",
                    mismatch.text, slot->kernel->signature, *name ? ", and the parameter is " : "", name);
    atomic_store_explicit(&binding->accepted[slot->index], bits, memory_order_relaxed);
    return KJIT_OK;
}

// The number that a vector type or an array is made of, or NULL.
static const struct layout *lane_of(const struct layout *layout) {
    static const char *const LANES[] = {"x", "y", "z", "w"};
    const struct layout *parts = layout->children.items;
    const size_t count = layout->children.count;
    if (layout->kind == LAYOUT_ARRAY) return kjit_kind_is_number(parts->kind) ? parts : lane_of(parts);
    if (layout->kind != KJIT_KIND_STRUCT || !count || count > COUNT_OF(LANES) ||
        parts->size * count != layout->size)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (parts[i].kind != parts->kind || parts[i].size != parts->size || !parts[i].name ||
            strcmp(parts[i].name, LANES[i]) != 0)
            return NULL;
    return kjit_kind_is_number(parts->kind) ? parts : NULL;
}

// A view shows how many numbers there are, so they may pass for vectors.
static kjit_status check_lanes(const struct argument_slot *slot) {
    const struct layout *layout =
        slot->view && slot->binding->layouts ? &slot->binding->layouts[slot->index] : NULL;
    const struct layout *lane = layout ? lane_of(layout) : NULL;
    if (!lane ||
        !kjit_pointees_agree(slot->arg->type, (kjit_type){KJIT_KIND_POINTER, lane->kind, KJIT_TYPE_EXACT,
                                                          .pointee_size = lane->size}))
        return refuse_type(slot);
    const size_t size = layout->size,
                 bytes = slot->view->bytes - ((uintptr_t)slot->view->pointer - (uintptr_t)slot->view->start);
    const bool is_array = layout->kind == LAYOUT_ARRAY && !kjit_kind_is_fp8(lane->kind);
    const size_t alignment = is_array || size & (size - 1) ? lane->size : size < 16 ? size : 16;
    char advice[128];
    if (bytes % size)
        snprintf(advice, sizeof advice, "; its %zu elements are no multiple of %zu", bytes / lane->size,
                 size / lane->size);
    else if ((uintptr_t)slot->view->pointer % alignment)
        snprintf(advice, sizeof advice, "; it is not aligned to %zu bytes", alignment);
    else
        return KJIT_OK;
    return refuse(slot, kjit_type_spell(slot->arg->type).text, advice);
}

static kjit_status check_pointer(kjit_device *device, const struct argument_slot *slot) {
    kjit_type arg = slot->arg->type, param = slot->param;
    if (arg.size != sizeof(void *) || (arg.flags & KJIT_TYPE_FUNCTION)) return refuse_type(slot);
    if (!kjit_pointees_agree(arg, param)) TRY(check_lanes(slot));
    // A device function's address is in no allocation. It comes from a variable, as a `void *`.
    if (param.flags & KJIT_TYPE_FUNCTION)
        return arg.pointee_kind == KJIT_KIND_VOID ? KJIT_OK : refuse_type(slot);
    if (arg.flags & ~param.flags & KJIT_TYPE_CONST)
        return refuse(slot, kjit_type_spell(arg).text,
                      arg.flags & KJIT_TYPE_EXACT ? "; the array is read-only" : "; that would drop const");
    TRY(check_members(slot));
    const void *address;
    memcpy(&address, slot->arg->value, sizeof address);
    if (!address) return param.flags & KJIT_TYPE_REFERENCE ? refuse(slot, "NULL", "") : KJIT_OK;
    bool reachable = slot->view && slot->view->is_reachable;
    if (!reachable) TRY(kjit_device_reaches(device, slot->stream, address, &reachable));
    return reachable ? KJIT_OK : refuse_address(slot, address);
}

static kjit_status pack_object(kjit_device *device, const struct argument_slot *slot, const void **param) {
    const void *handle;
    memcpy(&handle, slot->arg->value, sizeof handle);
    kjit_status status =
        kjit_object_argument(device, handle, slot->arg->type.pointee_kind, slot->param, param);
    if (status != KJIT_OK)
        return FAIL(status, "%s: argument %zu: %s", slot->kernel->name, slot->index + 1, kjit_last_error());
    return *param ? KJIT_OK : refuse(slot, kjit_type_spell(slot->arg->type).text, "");
}

static bool is_cxx_null(const struct argument_slot *slot) {
    return (slot->arg->type.flags & KJIT_TYPE_NULL) && !(slot->param.flags & KJIT_TYPE_REFERENCE) &&
           slot->arg->type.size == sizeof(void *) && memcmp(slot->arg->value, zeros, sizeof(void *)) == 0;
}

// Whether the argument's bytes are the parameter's.
static bool passes_as_it_is(kjit_type arg, kjit_type param) {
    if (arg.size != param.size) return false;
    // No 16-byte float of the host's is known to be the device's.
    if (arg.kind == param.kind) return arg.kind != KJIT_KIND_FLOAT || arg.size <= 8;
    if (arg.kind != KJIT_KIND_STRUCT) return arg.kind == KJIT_KIND_RAW;
    // C holds these in a struct.
    return param.kind == KJIT_KIND_EMPTY ||
           (kjit_kind_is_floating(param.kind) && (param.size <= 2 || param.size == 16));
}

// Applies every rule. Kept out of line, so that the usual case stays short.
__attribute__((noinline)) static kjit_status pack(kjit_device *device, const struct argument_slot *slot,
                                                  const void **param, struct number *converted) {
    const kjit_arg *arg = slot->arg;
    if (arg->type.kind == KJIT_KIND_EMPTY && slot->param.kind == KJIT_KIND_EMPTY &&
        slot->param.size <= sizeof zeros) {
        *param = zeros;
        return KJIT_OK;
    }
    if (!arg->value) return refuse(slot, "a kjit_arg whose .value is NULL", "");
    if (kjit_arg_is_object(arg)) return pack_object(device, slot, param);
    if (slot->param.kind == KJIT_KIND_POINTER) {
        if (arg->type.kind == KJIT_KIND_POINTER) return check_pointer(device, slot);
        if (is_cxx_null(slot)) return KJIT_OK;
    }
    if (passes_as_it_is(arg->type, slot->param)) return check_members(slot);
    if (slot->param.kind == KJIT_KIND_RAW && arg->type.kind != KJIT_KIND_RAW && slot->binding->is_borrowed)
        return refuse(slot, kjit_type_spell(arg->type).text,
                      "; its symbol does not say what that is, so pass KJIT_RAW(value)");
    if (slot->param.kind == KJIT_KIND_RAW && arg->type.kind != KJIT_KIND_RAW)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "%s: its arguments cannot be checked, since the module's source has no declaration of it "
                    "that can "
                    "be named from outside; declare it there, or pass each argument as KJIT_RAW(value) (%s)",
                    slot->kernel->name, slot->kernel->signature);
    *param = converted;
    switch (kjit_number_convert(arg, slot->param, converted)) {
    case CONVERTED: return KJIT_OK;
    case OUT_OF_RANGE: return refuse(slot, kjit_number_spell(arg).text, "; it does not fit");
    default: return refuse_type(slot);
    }
}

kjit_status kjit_refuse_count(const kjit_kernel_info *kernel, size_t count) {
    return FAIL(KJIT_ERROR_ARGUMENT, "%s: %zu argument%s given, but the kernel takes %zu (%s)", kernel->name,
                count, count == 1 ? "" : "s", kernel->param_count, kernel->signature);
}

// A type's kinds, flags and size as one word.
static uint64_t head_of(const kjit_type *type) {
    uint64_t head;
    memcpy(&head, type, sizeof head);
    return head;
}

// The usual case: a value or plain pointer of the parameter's own type, but perhaps for a const it gains, and
// with the members that it had last time.
static bool is_exact(uint64_t head, const kjit_type *arg, const kjit_type *param, uint16_t layout) {
    uint64_t wanted = head_of(param) | head_of(&(kjit_type){.flags = layout});
    uint64_t constness = head_of(&(kjit_type){.flags = KJIT_TYPE_CONST});
    return (head | (wanted & constness)) == wanted && arg->pointee_size == param->pointee_size &&
           param->flags <= KJIT_TYPE_CONST && (param->size <= sizeof(void *) || layout);
}

kjit_status kjit_pack_arguments(kjit_device *device, const kjit_stream *stream, const struct binding *binding,
                                const kjit_arg *args, const void **params, struct number *converted,
                                uint64_t *marks) {
    const kjit_kernel_info *kernel = binding->attributes.info;
    const kjit_type *types = kernel->param_types;
    _Atomic uint16_t *accepted = binding->accepted;
    for (size_t i = 0, count = kernel->param_count; i < count; i++) {
        params[i] = args[i].value;
        uint16_t layout = accepted ? atomic_load_explicit(&accepted[i], memory_order_relaxed) : 0;
        bool passes = params[i] && is_exact(head_of(&args[i].type), &args[i].type, &types[i], layout);
        if (passes && args[i].type.kind == KJIT_KIND_POINTER) {
            const void *address;
            memcpy(&address, params[i], sizeof address);
            if (address) TRY(kjit_device_reaches(device, stream, address, &passes));
        }
        if (!passes && kjit_arg_is_constant(args[i])) {
            uint64_t mark = head_of(&(kjit_type){.pointee_kind = KJIT_MARK_CONSTANT});
            *marks |= (uint64_t)1 << i % 64;
            passes = params[i] && is_exact(head_of(&args[i].type) ^ mark, &args[i].type, &types[i], layout);
        }
        if (passes) continue;
        // A view starts with its pointer, and is checked as that.
        kjit_arg arg = args[i];
        const kjit_view *view =
            arg.type.kind == KJIT_KIND_POINTER && arg.type.pointee_kind & KJIT_MARK_VIEW ? arg.value : NULL;
        if (arg.type.kind == KJIT_KIND_POINTER) arg.type.pointee_kind &= (uint8_t)~KJIT_MARK_VIEW;
        if (view && view->is_reachable &&
            is_exact(head_of(&arg.type) & ~head_of(&(kjit_type){.flags = KJIT_TYPE_EXACT}), &arg.type,
                     &types[i], layout))
            continue;
        TRY(pack(device, &(struct argument_slot){kernel, i, &arg, view, types[i], binding, stream},
                 &params[i], &converted[i]));
    }
    return KJIT_OK;
}
