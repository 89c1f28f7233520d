// A path is an expression for a type, starting from a kernel's parameter or a variable. Questions, claims and
// assertions are all written in terms of paths.
#include "device_code.h"

#include "declarations.h"
#include "text.h"

#include "compile/compile.h"

#include <inttypes.h>
#include <string.h>

// All names are reserved ones, since the source may have macros with any others. __plain<T> is T without
// what has no effect on layout, and as DWARF has it: wchar_t is int there. __core<T> is what its pointers
// and arrays lead to.
static const char TOOLS[] =
    "#pragma nv_diagnostic push\n"
    "#pragma nv_diag_suppress 177, 265, 269, 410\n" // Unused, and private or protected.
    "namespace __kjit_bindings {\n"
    "template <class _T> struct __is { typedef _T __t; };\n"
    "template <class, class> struct __same { enum { __v = 0 }; };\n"
    "template <class _T> struct __same<_T, _T> { enum { __v = 1 }; };\n"
    "template <bool, class _T = void, class _U = int> struct __if : __is<_T> {};\n"
    "template <class _T, class _U> struct __if<false, _T, _U> : __is<_U> {};\n"
    "template <class _T> struct __bare : __is<_T> {};\n"
    "template <class _T> struct __bare<const _T> : __bare<_T> {};\n"
    "template <class _T> struct __bare<volatile _T> : __bare<_T> {};\n"
    "template <class _T> struct __bare<const volatile _T> : __bare<_T> {};\n"
    "template <class _T> struct __bare<_T *__restrict__> : __is<_T *> {};\n"
    "template <class _T> struct __bare<_T &__restrict__> : __is<_T *> {};\n"
    "template <class _T> struct __bare<_T &> : __is<_T *> {};\n"
    "template <class _T> struct __bare<_T &&> : __is<_T *> {};\n"
    "template <class _T> struct __lower : __if<__same<const _T, _T>::__v, void, _T> {};\n"
    "template <class _T> using __plain = typename __lower<typename __bare<_T>::__t>::__t;\n"
    "template <class _T> struct __lower<_T *> : __is<__plain<_T> *> {};\n"
    "template <class _T, unsigned long _N> struct __lower<_T[_N]> : __is<__plain<_T>[_N]> {};\n"
    "template <class _T, class _C> struct __lower<_T _C::*> : __is<long> {};\n"
    "template <> struct __lower<decltype(nullptr)> : __is<void *> {};\n"
    "template <> struct __lower<wchar_t> : __if<(wchar_t(-1) < 1), int, unsigned> {};\n"
    "template <class _T> struct __lower<_T[]> : __is<void> {};\n"
    "#ifdef __cpp_char8_t\n"
    "template <> struct __lower<char8_t> : __is<unsigned char> {};\n"
    "#endif\n"
    "template <> struct __lower<char16_t> : __is<unsigned short> {};\n"
    "template <> struct __lower<char32_t> : __is<unsigned> {};\n"
    "template <> struct __lower<long double> : __is<double> {};\n"
    "template <class _T, bool = __is_enum(_T)> struct __number : __is<_T> {};\n"
    "template <class _T> struct __number<_T, true> : __lower<__underlying_type(_T)> {};\n"
    "template <class _T> struct __number<_T *, false> : __is<typename __number<_T>::__t *> {};\n"
    "template <class _T, unsigned long _N>\n"
    "struct __number<_T[_N], false> : __is<typename __number<_T>::__t[_N]> {};\n"
    "template <class _T> struct __peel : __is<_T> {};\n"
    "template <class _T> struct __peel<_T *> : __peel<_T> {};\n"
    "template <class _T, unsigned long _N> struct __peel<_T[_N]> : __peel<_T> {};\n"
    "template <class _T> using __core = typename __peel<__plain<_T>>::__t;\n"
    "template <int _N, class... _A> struct __nth : __is<void> {};\n"
    "template <int _N, class _T, class... _A> struct __nth<_N, _T, _A...>\n"
    "    : __if<!_N, __is<_T>, __nth<_N - 1, _A...>>::__t {};\n"
    "template <int _N, class... _A> __device__ __nth<_N, _A...> __parameter(void (*)(_A...));\n";

// Pointer arithmetic makes the compiler describe the pointee.
static const char ANSWERS[] =
    "template <class _T> struct __heir : __if<__is_final(_T), __is<_T>, _T>::__t {};\n"
    "template <class _T, class = void> struct __sized : __is<char> { enum { __v = 0 }; };\n"
    "template <class _T> struct __sized<_T, decltype((void)sizeof(_T))> : __is<_T> {\n"
    "    enum { __v = alignof(_T) };\n"
    "};\n"
    "template <class _T, bool = __is_enum(_T)> struct __sign { enum { __v = 0 }; };\n"
    "template <class _T> struct __sign<_T, true> { enum { __v = (__underlying_type(_T))-1 < 1 }; };\n"
    "template <int, int, int, class _T> __device__ void " ANSWER "(_T *__p) {\n"
    "    typename __sized<_T>::__t *volatile __q = (typename __sized<_T>::__t *)__p;\n"
    "    __q = __q + 1;\n"
    "}\n";

static const char END[] = "}\n#pragma nv_diagnostic pop\n";

const char *kjit_path_of_parameter(const struct interface *interface, const struct bound_kernel *kernel,
                                   size_t index) {
    const char *cast = "";
    if (kernel->overloaded || interface->select_by_signature)
        cast =
            kjit_text(interface->arena, "(void (*)%s)", kernel->info->signature + strlen(kernel->info->name));
    return kjit_text(interface->arena, "decltype(__parameter<%zu>(%s&::%s))::__t", index, cast,
                     kernel->info->name);
}

const char *kjit_path_of_member(struct arena *arena, const struct record *record,
                                const struct member *member) {
    return kjit_text(arena, "decltype(__t%zu::%s)", record->number, member->name);
}

const char *kjit_path_of_variable(struct arena *arena, const struct bound_variable *variable) {
    return kjit_text(arena, "decltype(::%s)", variable->info->name);
}

static void begin(const struct interface *interface, struct buffer *out) {
    kjit_buffer_text(out, TOOLS);
    for (size_t i = 0; i < interface->records.count; i++)
        WRITE(out, "typedef __core<%s> __t%zu;\n", interface->records.items[i]->path, i);
}

const char *kjit_code_for_questions(const struct interface *interface, const question_vector *questions) {
    struct buffer out = {0};
    begin(interface, &out);
    kjit_buffer_text(&out, ANSWERS);
    for (size_t i = 0; i < questions->count; i++) {
        WRITE(&out, "typedef __core<%s> __q%zu;\n", questions->items[i].path, i);
        WRITE(&out,
              "__device__ auto __a%zu = &" ANSWER
              "<%zu, __sized<__q%zu>::__v, __sign<__q%zu>::__v, __q%zu>;\n",
              i, i, i, i, i);
    }
    kjit_buffer_text(&out, END);
    return kjit_text_take(interface->arena, &out);
}

// `_T{{}, {}, last}`, with `last` at `position`.
static const char *initializer(struct arena *arena, size_t position, const char *last) {
    struct buffer out = {0};
    WRITE(&out, "_T{");
    for (size_t i = 0; i < position; i++) WRITE(&out, "{}, ");
    WRITE(&out, "%s}", last);
    return kjit_text_take(arena, &out);
}

// A bit-field has no address. But if a value that is put in its place comes back under its name, cut off
// at its top bit, then its order and width are as they were.
static const char *write_bits_test(struct arena *arena, struct buffer *out, const struct member *member,
                                   const char *name) {
    const struct type *type = member->type;
    bool is_signed = type->record ? type->record->is_signed : type->is_signed;
    uint64_t top = (uint64_t)1 << (member->width - 1), above = 0 - top;
    const char *made = initializer(arena, member->position, "__x");
    WRITE(out,
          "template <class _T, class _M = decltype(_T::%s)> __device__ constexpr auto %s_test(_M __x)\n"
          "    -> decltype((void)%s, true) { return (unsigned long long)%s.%s == %#" PRIx64 "ull; }\n",
          member->name, name, made, made, member->name, is_signed ? above : top);
    return kjit_text(arena, "%s_test<_T>((decltype(_T::%s))%#" PRIx64 "ull)", name, member->name,
                     is_signed ? top : above);
}

// An expression about _T that is valid, and not 0, where the claim holds. For CLAIM_FULL, where it does not.
static const char *write_test(struct arena *arena, struct buffer *out, struct layout_claim claim,
                              const char *name) {
    const struct record *record = claim.record;
    // A class that derives from it finds its tag among its members.
    if (claim.kind == CLAIM_TAGGED) return kjit_text(arena, "sizeof(typename __heir<_T>::%s)", record->name);
    if (!claim.member) return kjit_text(arena, "sizeof(%s)", initializer(arena, record->initializers, "{}"));
    if (claim.kind == CLAIM_BITS) return write_bits_test(arena, out, claim.member, name);
    if (claim.kind == CLAIM_ADDRESS) return kjit_text(arena, "sizeof(&((_T *)0)->%s)", claim.member->name);
    return kjit_text(arena, "sizeof(decltype(_T::%s))", claim.member->name);
}

// Declares what the claim needs, and gives the constant expression for it.
static const char *write_claim(struct arena *arena, struct buffer *out, struct layout_claim claim) {
    const struct record *record = claim.record;
    const char *name =
        kjit_text(arena, "__c%zu_%d%s", record->number, claim.kind, claim.member ? claim.member->name : "");
    const char *test = write_test(arena, out, claim, name);
    WRITE(out, "template <class, class = void> struct %s { enum { __v = 0 }; };\n", name);
    WRITE(out, "template <class _T> struct %s<_T, typename __if<%s != 0>::__t> { enum { __v = 1 }; };\n",
          name, test);
    const char *holds = kjit_text(arena, "%s<__t%zu>::__v", name, record->number);
    return claim.kind == CLAIM_FULL
               ? kjit_text(arena, "(!%s && __is_aggregate(__t%zu))", holds, record->number)
               : holds;
}

static void write_assertion(struct arena *arena, struct buffer *out, const struct record *record,
                            const char *test, const char *what) {
    const char *message = kjit_text(arena, "%s %s is not as the program's bindings have it: %s",
                                    keyword_of(record), record->name, what);
    WRITE(out, "static_assert(%s, %s);\n", test, kjit_quote(arena, message));
}

static const char *same_type(struct arena *arena, const char *path, struct type *type) {
    const char *plain = kjit_text(arena, "__plain<%s>", path);
    // DWARF shows an enum with no constants, such as std::byte, as its integer.
    if (core_of(type)->shape == SHAPE_NUMBER) plain = kjit_text(arena, "__number<%s>::__t", plain);
    return kjit_text(arena, "__same<%s, %s>::__v", plain, kjit_declare(arena, type, "", FOR_DEVICE));
}

static void assert_member(struct arena *arena, struct buffer *out, const struct record *record,
                          struct field field) {
    const struct member *member = field.member;
    const char *test = same_type(arena, kjit_path_of_member(arena, record, member), member->type);
    if (member->bits_known)
        test = kjit_text(arena, "%s && %s", test,
                         write_claim(arena, out, (struct layout_claim){record, member, CLAIM_BITS, NULL}));
    else if (!member->width && !member->type->is_reference) // NVRTC has no offsetof.
        test = kjit_text(arena, "%s && __INTADDR__(&((__t%zu *)0)->%s) == %" PRIu64, test, record->number,
                         member->name, field.bit / 8);
    write_assertion(arena, out, record, test,
                    kjit_text(arena, "%s has moved or has another type", member->name));
}

static void assert_record(struct arena *arena, struct buffer *out, const struct record *record) {
    size_t n = record->number;
    if (record->kind == RECORD_INCOMPLETE) return;
    if (record->cuda_header) {
        write_assertion(arena, out, record, kjit_text(arena, "__same<__t%zu, ::%s>::__v", n, record->name),
                        "another type stands in its place");
        return;
    }
    write_assertion(arena, out, record,
                    kjit_text(arena, "sizeof(__t%zu) == %" PRIu64 " && alignof(__t%zu) == %" PRIu64, n,
                              record->size, n, record->align),
                    "its size or alignment has changed");
    field_vector fields = kjit_fields_of(arena, record);
    for (size_t i = 0; i < fields.count; i++)
        if (!fields.items[i].member->hidden) assert_member(arena, out, record, fields.items[i]);
    if (record->pin) WRITE(out, "%s%s %s\n", &PIN_START[1], record->pin, record->name);
    if (record->full)
        write_assertion(arena, out, record,
                        write_claim(arena, out, (struct layout_claim){record, NULL, CLAIM_FULL, NULL}),
                        "it has a new member or constructor");
    for (size_t i = 0; i < record->constants.count; i++) {
        const struct enumerator *constant = &record->constants.items[i];
        const char *colon = strrchr(constant->name, ':'), *name = colon ? colon + 1 : constant->name;
        write_assertion(
            arena, out, record,
            kjit_text(arena, "(unsigned long long)__t%zu::%s == %" PRIu64 "ull", n, name, constant->value),
            kjit_text(arena, "%s has another value", name));
    }
}

static void assert_all(const struct interface *interface, struct buffer *out) {
    struct arena *arena = interface->arena;
    begin(interface, out);
    for (size_t i = 0; i < interface->records.count; i++)
        assert_record(arena, out, interface->records.items[i]);
    for (size_t i = 0; i < interface->variables.count; i++) {
        const struct bound_variable *variable = &interface->variables.items[i];
        if (core_of(variable->type)->record)
            write_assertion(arena, out, core_of(variable->type)->record,
                            same_type(arena, kjit_path_of_variable(arena, variable), variable->type),
                            kjit_text(arena, "variable %s has another type", variable->info->name));
    }
    for (size_t i = 0; i < interface->kernels.count; i++) {
        const struct bound_kernel *kernel = &interface->kernels.items[i];
        for (size_t j = 0; j < kernel->info->param_count; j++) {
            struct type *type = kernel->parameters[j].type;
            if (core_of(type)->record)
                write_assertion(
                    arena, out, core_of(type)->record,
                    same_type(arena, kjit_path_of_parameter(interface, kernel, j), type),
                    kjit_text(arena, "parameter %zu of %s has another type", j + 1, kernel->info->name));
        }
    }
}

const char *kjit_code_for_claims(const struct interface *interface, const claim_vector *claims) {
    struct buffer out = {0};
    begin(interface, &out);
    kjit_buffer_text(&out, ANSWERS);
    for (size_t first = 0; first < claims->count; first += CLAIMS_IN_ANSWER) {
        const char *bits = "0";
        for (size_t i = 0; i < CLAIMS_IN_ANSWER && first + i < claims->count; i++)
            bits = kjit_text(interface->arena, "%s | %s << %zu", bits,
                             write_claim(interface->arena, &out, claims->items[first + i]), i);
        WRITE(&out, "__device__ auto __a%zu = &" ANSWER "<%zu, (%s), 0, char>;\n", first,
              first / CLAIMS_IN_ANSWER, bits);
    }
    kjit_buffer_text(&out, END);
    return kjit_text_take(interface->arena, &out);
}

const char *kjit_code_for_assertions(const struct interface *interface) {
    if (!interface->records.count) return "";
    struct buffer out = {0};
    assert_all(interface, &out);
    kjit_buffer_text(&out, END);
    return kjit_text_take(interface->arena, &out);
}
