// Gives the device's types to the program. The public tree is one block of memory, in which an array is
// its element with a count.
#include "module/variables.h"

#include <kjit/layout.h>

static const struct layout *element_of(const struct layout *layout) {
    while (layout->kind == LAYOUT_ARRAY) layout = layout->children.items;
    return layout;
}

static size_t member_count(const struct layout *element) {
    return element->kind == KJIT_KIND_STRUCT ? element->children.count : 0;
}

static size_t count_nodes(const struct layout *layout) {
    const struct layout *element = element_of(layout);
    size_t count = 1;
    for (size_t i = 0; i < member_count(element); i++) count += count_nodes(&element->children.items[i]);
    return count;
}

// Takes its members from `spare`, and gives what is left of that.
static kjit_layout *convert(const struct layout *layout, kjit_layout *out, kjit_layout *spare) {
    const struct layout *element = element_of(layout);
    kjit_layout *members = member_count(element) ? spare : NULL;
    *out = (kjit_layout){layout->name,
                         layout->offset,
                         element->kind,
                         element->size,
                         element == layout ? 0 : layout->size / element->size,
                         members,
                         member_count(element)};
    spare += out->member_count;
    for (size_t i = 0; i < out->member_count; i++)
        spare = convert(&element->children.items[i], &members[i], spare);
    return spare;
}

static kjit_status give(const struct layout *layout, kjit_layout **out) {
    if (!(*out = calloc(count_nodes(layout), sizeof **out))) return FAIL_NO_MEMORY();
    convert(layout, *out, *out + 1);
    return KJIT_OK;
}

static kjit_status give_param(const struct binding *binding, size_t index, kjit_layout **out) {
    const kjit_kernel_info *info = binding->attributes.info;
    if (index >= info->param_count)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s has no parameter with the index %zu", info->signature, index);
    if (binding->layouts && binding->layouts[index].kind) return give(&binding->layouts[index], out);
    kjit_type type = info->param_types[index];
    return give(type.kind == KJIT_KIND_POINTER
                    ? &(struct layout){type.pointee_kind, .size = type.pointee_size}
                    : &(struct layout){type.kind, .size = type.size},
                out);
}

kjit_status kjit_param_layout(kjit_kernel *kernel, size_t index, kjit_layout **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(kernel);
    struct binding *binding;
    struct visit visit;
    TRY(kjit_kernel_enter(kernel, &binding, &visit));
    kjit_status status = give_param(binding, index, out);
    kjit_readers_leave(visit);
    return status;
}

static kjit_status give_global(kjit_module *module, const char *name, kjit_layout **out) {
    struct variable variable;
    TRY(kjit_variable_find(module, name, &variable));
    const struct variable_type *type = kjit_variable_type(variable.loaded->image, variable.info);
    return give(type && type->layout.kind ? &type->layout
                                          : &(struct layout){KJIT_KIND_RAW, .size = variable.info->size},
                out);
}

kjit_status kjit_global_layout(kjit_module *module, const char *name, kjit_layout **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(module);
    REQUIRE(name);
    pthread_mutex_lock(&module->lock);
    kjit_status status = give_global(module, name, out);
    pthread_mutex_unlock(&module->lock);
    return status;
}
