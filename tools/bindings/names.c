// Chooses the host's names. One that is taken gets an underscore, in an order that is the same on every run.
#include "interface.h"
#include "text.h"

#include "base/base.h"

#include <ctype.h>

// Words that device code may use and a host may not: C's and newer C++'s keywords, the macros of common
// headers, and what the generated functions use themselves.
static const char RESERVED[] =
    " restrict typeof typeof_unqual _Alignas _Alignof _Atomic _Bool _Complex _Generic _Imaginary _Noreturn"
    " _Static_assert _Thread_local noreturn char8_t co_await co_return co_yield concept consteval constinit"
    " requires I complex imaginary errno linux unix i386 stdin stdout stderr NULL EOF BUFSIZ RAND_MAX "
    "INFINITY NAN"
    " size_t ptrdiff_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t"
    " kjit_arg kjit_args kjit_config kjit_launch_args kjit_module ";

// What the C library declares that a type or constant may be called too: the plain words in the headers
// that kjit includes, and in those that most programs do.
static const char LIBRARY[] =
    " main FILE clearerr fclose feof ferror fflush fgetc fgets fileno fopen fprintf fputc fputs fread fscanf"
    " fseek ftell fwrite getc getchar getline gets perror popen printf putc putchar puts remove rename rewind"
    " scanf sprintf sscanf tmpfile ungetc"
    " abort abs alloca atexit atof atoi atol bsearch calloc div div_t exit free getenv labs ldiv ldiv_t "
    "malloc"
    " qsort rand random realloc realpath select setenv setstate srand system uint ulong ushort"
    " acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 expm1 fabs"
    " fdim finite floor fma fmax fmin fmod frexp gamma hypot j0 j1 jn ldexp lgamma log log2 log10 log1p logb"
    " modf nan pow remainder rint round significand sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn"
    " access alarm clock close dup fork index kill link nice open pause pipe raise read signal sleep stat "
    "swab"
    " sync time times truncate unlink wait write ";

struct name_set {
    struct arena *arena;
    struct map taken;
    const struct name_set *outer;
};

const char *kjit_identifier(struct arena *arena, const char *name) {
    struct buffer out = {0};
    bool gap = false;
    for (const char *at = name; *at; at++) {
        unsigned char c = (unsigned char)*at;
        const char *word = c == '*'                                           ? "ptr"
                           : c == '-' && isdigit((unsigned char)at[1]) && gap ? "minus"
                                                                              : NULL;
        if (!word && c < 0x80 && !isalnum(c) && c != '_') {
            gap = true;
            continue;
        }
        if (out.size && (gap || word)) WRITE(&out, "_");
        if (word)
            WRITE(&out, "%s", word);
        else if (c >= 0x80)
            WRITE(&out, "x%02x", c);
        else
            WRITE(&out, "%s%c", !out.size && isdigit(c) ? "m" : "", c);
        gap = word;
    }
    if (!out.size) WRITE(&out, "module");
    return kjit_text_take(arena, &out);
}

// Leaves out libraries' inline namespaces, which change with the version and the architecture, and the
// suffixes of numbers.
static const char *plain_identifier(struct arena *arena, const char *name) {
    struct buffer out = {0};
    for (size_t size; *name; name += size) {
        for (size = 0; kjit_in_word(name[size]);) size++;
        bool versioned =
            kjit_starts_with(name, "__") || (size > 3 && kjit_starts_with(name + size - 3, "_NS"));
        if (!size) size = 1;
        if (versioned && name[size] == ':') continue;
        kjit_buffer_add(&out, name, isdigit((unsigned char)*name) ? strspn(name, "0123456789") : size);
    }
    return kjit_identifier(arena, kjit_text_take(arena, &out));
}

static bool is_taken(const struct name_set *scope, const char *name) {
    return scope && (kjit_map_get(&scope->taken, name, strlen(name)) || is_taken(scope->outer, name));
}

static const char *take(struct name_set *scope, const char *name) {
    kjit_need_memory(kjit_map_put(scope->arena, &scope->taken, name, strlen(name), scope));
    return name;
}

static bool is_among(struct arena *arena, const char *name, const char *words) {
    return strstr(words, kjit_text(arena, " %s ", name));
}

static const char *take_free(struct name_set *scope, const char *name) {
    if (is_among(scope->arena, name, RESERVED)) name = kjit_text(scope->arena, "%s_", name);
    while (is_taken(scope, name)) name = kjit_text(scope->arena, "%s_", name);
    return take(scope, name);
}

static const char *take_global(struct name_set *scope, const struct style *style, const char *qualified) {
    struct arena *arena = scope->arena;
    const char *name = plain_identifier(arena, qualified);
    if (style->prefix_types) name = kjit_text(arena, "%s_%s", kjit_identifier(arena, style->name), name);
    return take_free(scope, is_among(arena, name, LIBRARY) ? kjit_text(arena, "%s_", name) : name);
}

static void name_members(struct arena *arena, struct record *record) {
    // In C++ a member may not take the name of a type that its struct uses.
    struct name_set scope = {.arena = arena};
    field_vector fields = kjit_fields_of(scope.arena, record);
    for (size_t i = 0; i < fields.count; i++) {
        const struct record *used = core_of(fields.items[i].member->type)->record;
        if (used && used->c_name) take(&scope, used->c_name);
    }
    // A member that shadows one of a base keeps its name.
    for (int hidden = 0; hidden < 2; hidden++) {
        for (size_t i = 0; i < fields.count; i++) {
            struct member *member = fields.items[i].member;
            if (member->hidden != hidden) continue;
            member->c_name = record->provider == BY_USER
                                 ? member->name
                                 : take_free(&scope, kjit_identifier(scope.arena, member->name));
        }
    }
}

// Prefers the typedef that the shared header itself gives a type.
static void use_alias(struct type *type) {
    type = core_of(type);
    struct record *record = type->record;
    if (!record || record->provider != BY_USER || record->c_name || !is_global(record)) return;
    if (type->alias_file && record->file && strcmp(type->alias_file, record->file) == 0)
        record->c_name = type->alias;
}

// C and C++ name a struct that is declared inside another differently, and some have no name.
static void name_by_members(const struct interface *interface, const struct record *parent) {
    struct arena *arena = interface->arena;
    field_vector fields = kjit_fields_of(arena, parent);
    for (size_t i = 0; i < fields.count; i++) {
        const struct member *member = fields.items[i].member;
        struct record *record = core_of(member->type)->record;
        if (!record || record->provider != BY_USER || record->c_name) continue;
        record->is_private = parent->is_private || !member->is_public || member->width;
        if (record->is_private) continue;
        const char *value = kjit_text(arena, "((%s *)0)->%s", parent->c_name, member->name);
        for (const struct type *type = member->type; type->of; type = type->of)
            if (!type->is_reference) value = kjit_text(arena, "%s[0]", value);
        record->c_name = kjit_text(arena, "__typeof__(%s)", value);
        name_by_members(interface, record);
    }
}

static void name_shared(const struct interface *interface) {
    struct arena *arena = interface->arena;
    for (size_t i = 0; i < interface->kernels.count; i++)
        for (size_t j = 0; j < interface->kernels.items[i].info->param_count; j++)
            use_alias(interface->kernels.items[i].parameters[j].type);
    for (size_t i = 0; i < interface->variables.count; i++) use_alias(interface->variables.items[i].type);
    for (size_t i = 0; i < interface->records.count; i++) {
        field_vector fields = kjit_fields_of(arena, interface->records.items[i]);
        for (size_t j = 0; j < fields.count; j++) use_alias(fields.items[j].member->type);
    }
    for (size_t i = 0; i < interface->records.count; i++) {
        struct record *record = interface->records.items[i];
        if (record->provider != BY_USER || record->c_name || !is_global(record)) continue;
        bool tagged = record->tagged || record->kind != RECORD_STRUCT;
        record->c_name = tagged ? kjit_text(arena, "%s %s", keyword_of(record), record->name) : record->name;
    }
    // A type is met before those of its members, so by then they have had the chance of a name that suits C.
    for (size_t i = 0; i < interface->records.count; i++) {
        struct record *record = interface->records.items[i];
        if (record->provider != BY_USER) continue;
        if (!record->c_name) record->c_name = record->name;
        name_by_members(interface, record);
    }
}

static void name_types(struct name_set *scope, const struct interface *interface, const struct style *style) {
    for (size_t i = 0; i < interface->records.count; i++) {
        struct record *record = interface->records.items[i];
        if (record->cuda_header) record->c_name = record->name;
    }
    name_shared(interface);
    for (size_t i = 0; i < interface->records.count; i++)
        if (interface->records.items[i]->c_name) take(scope, interface->records.items[i]->c_name);
    for (size_t i = 0; i < interface->records.count; i++) {
        struct record *record = interface->records.items[i];
        if (record->provider == BY_BINDINGS) record->c_name = take_global(scope, style, record->name);
    }
    for (size_t i = 0; i < interface->records.count; i++) {
        struct record *record = interface->records.items[i];
        name_members(scope->arena, record);
        for (size_t j = 0; j < record->constants.count; j++) {
            struct enumerator *constant = &record->constants.items[j];
            constant->c_name =
                record->provider == BY_BINDINGS ? take_global(scope, style, constant->name) : constant->name;
        }
    }
}

static void name_parameters(const struct name_set *outer, struct bound_kernel *kernel) {
    struct name_set scope = {.arena = outer->arena, .outer = outer};
    size_t count = kernel->info->param_count;
    for (size_t i = 0; i < count; i++) {
        const char *name = kernel->parameters[i].name;
        // The parameters of a pack all have its name.
        bool packed = false;
        for (size_t j = 0; name && j < count; j++)
            packed |= i != j && kernel->parameters[j].name && strcmp(name, kernel->parameters[j].name) == 0;
        if (!name || packed) name = kjit_text(scope.arena, "%s%zu", name ? name : "parameter", i + 1);
        kernel->parameters[i].c_name = take_free(&scope, kjit_identifier(scope.arena, name));
    }
    kernel->module_c_name = take_free(&scope, "module");
    kernel->config_c_name = take_free(&scope, "config");
}

void kjit_interface_name(struct interface *interface, const struct style *style) {
    struct arena *arena = interface->arena;
    struct name_set scope = {.arena = arena};
    const char *module = kjit_identifier(arena, style->name);
    take(&scope, kjit_text(arena, "%s" LOAD_ENDING, module));
    take(&scope, kjit_text(arena, "%s" IMAGES_ENDING, module));
    name_types(&scope, interface, style);
    for (size_t i = 0; i < interface->kernels.count; i++) {
        struct bound_kernel *kernel = &interface->kernels.items[i];
        const char *name =
            plain_identifier(arena, kernel->overloaded ? kernel->info->signature : kernel->info->name);
        kernel->c_name = take_free(&scope, kjit_text(arena, "%s_%s", module, name));
        name_parameters(&scope, kernel);
    }
    for (size_t i = 0; i < interface->variables.count; i++) {
        struct bound_variable *variable = &interface->variables.items[i];
        const char *name = plain_identifier(arena, variable->info->name);
        variable->reader = take_free(&scope, kjit_text(arena, "%s_read_%s", module, name));
        if (!(variable->info->address_type.flags & KJIT_TYPE_CONST))
            variable->writer = take_free(&scope, kjit_text(arena, "%s_write_%s", module, name));
    }
}
