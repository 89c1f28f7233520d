// Writes a call's module: the algorithm's header, the caller's preamble, a struct whose members are the
// operands and whose functions are the texts, and the kernels. The header comes first and all later names are
// kjit's own, so the caller's names and macros meet none of the algorithm's.
//
// A #line gives each text a file name of its own, such as "the value". That is how an error is traced to it.
#include "base/text.h"
#include "base/types/types.h"
#include "image/recipe.h"
#include "ops/algorithm/call.h"

extern const struct named_bytes kjit_algorithm_source[];
extern const size_t kjit_algorithm_source_count;

#define OWN_FILE "algorithms/kernels"

enum { MOST_ERRORS = 5 };

bool kjit_operand_is_array(const kjit_operand *operand) {
    return operand->arg.type.kind == KJIT_KIND_POINTER &&
           !kjit_kind_is_object(operand->arg.type.pointee_kind);
}

kjit_kind kjit_operand_kind(const kjit_operand *operand) {
    kjit_type type = operand->arg.type;
    struct bytes name = kjit_bytes(operand->type_name ? operand->type_name : "");
    if (name.size && kjit_is_among(name, "__half half")) return KJIT_KIND_FLOAT;
    if (name.size && kjit_is_among(name, "__nv_bfloat16 nv_bfloat16")) return KJIT_KIND_BFLOAT16;
    return type.kind == KJIT_KIND_POINTER ? type.pointee_kind : type.kind;
}

const char *kjit_operand_type(const kjit_operand *operand) {
    static const char *const by_size[][5] = {
        [KJIT_KIND_BOOL] = {"bool"},
        [KJIT_KIND_CHAR] = {"char"},
        [KJIT_KIND_SIGNED] = {"signed char", "short", "int", "long long", "__int128"},
        [KJIT_KIND_UNSIGNED] = {"unsigned char", "unsigned short", "unsigned", "unsigned long long",
                                "unsigned __int128"},
        [KJIT_KIND_FLOAT] = {NULL, "__half", "float", "double"},
        [KJIT_KIND_BFLOAT16] = {NULL, "__nv_bfloat16"},
        [KJIT_KIND_FP8_E4M3] = {"__nv_fp8_e4m3"},
        [KJIT_KIND_FP8_E5M2] = {"__nv_fp8_e5m2"},
    };
    if (operand->type_name) return operand->type_name;
    kjit_kind kind = kjit_operand_kind(operand);
    size_t size = kjit_operand_is_array(operand) ? operand->arg.type.pointee_size : operand->arg.type.size;
    if (kind == KJIT_KIND_VOID && kjit_operand_is_array(operand)) return "void";
    if (kind == KJIT_KIND_TEXTURE) return "cudaTextureObject_t";
    if (kind == KJIT_KIND_SURFACE) return "cudaSurfaceObject_t";
    for (size_t i = 0; kind < COUNT_OF(by_size) && i < COUNT_OF(*by_size); i++)
        if (size == (size_t)1 << i) return by_size[kind][i];
    return NULL;
}

bool kjit_operand_is_real(const kjit_operand *operand) {
    kjit_kind kind = kjit_operand_kind(operand);
    bool is_half =
        (kind == KJIT_KIND_FLOAT || kind == KJIT_KIND_BFLOAT16) && operand->arg.type.pointee_size == 2;
    return is_half || (!operand->type_name && kind != KJIT_KIND_VOID && kind <= KJIT_KIND_FLOAT &&
                       kjit_operand_type(operand));
}

static bool is_read_only(const struct call *call, const struct plan *plan, size_t index) {
    return !(call->writable >> index & 1) || plan->uses[index].is_shared ||
           (call->operands[index]->arg.type.flags & KJIT_TYPE_CONST);
}

// What follows the type of an operand's elements.
static const char *declarator(const struct call *call, const struct plan *plan, size_t index) {
    if (!kjit_operand_is_array(call->operands[index])) return "";
    return is_read_only(call, plan, index) ? "const *" : "*";
}

static void write_includes(const struct call *call, struct buffer *out) {
    static const char *const headers[][2] = {{"__half* half half2", "cuda_fp16.h"},
                                             {"__nv_bfloat16* nv_bfloat16*", "cuda_bf16.h"},
                                             {"__nv_fp8*", "cuda_fp8.h"},
                                             {"std::complex<*>", "complex"},
                                             {"kjit_c_complex<*>", "algorithms/complex.cuh"},
                                             {"kjit_complex", "kjit/complex.h"}};
    kjit_buffer_format(out, "#include \"%s\"\n", call->form->header);
    for (size_t h = 0; h < COUNT_OF(headers); h++) {
        bool is_needed = false;
        for (size_t i = 0; i <= call->operand_count; i++) {
            const kjit_operand *operand = i < call->operand_count ? call->operands[i] : call->out;
            const char *type = operand ? kjit_operand_type(operand) : NULL;
            is_needed |= type && kjit_is_among(kjit_bytes(type), headers[h][0]);
        }
        if (is_needed) kjit_buffer_format(out, "#include <%s>\n", headers[h][1]);
    }
}

// What follows the text is on its last line's next, where the compiler puts the blame for a text cut short.
static void write_function(const struct call *call, enum text which, const char *head, struct buffer *out) {
    if (!call->texts[which]) return;
    kjit_buffer_format(out, "#line 1 \"%s\"\n__device__ __forceinline__ %s const { %s\n#line 1\n%s\n;}\n",
                       kjit_text_roles[which], head, which == TEXT_STATEMENT ? "" : "return",
                       call->texts[which]);
}

static void write_problem(const struct call *call, const struct plan *plan, struct buffer *out) {
    const char *result = call->out ? kjit_operand_type(call->out) : NULL;
    kjit_buffer_text(out, "#line 1 \"the operands\"\n");
    if (result) kjit_buffer_format(out, "typedef %s kjit_result;\n", result);
    for (size_t i = 0; i < call->operand_count; i++) {
        kjit_buffer_format(out, "using kjit_element%zu = %s;\n", i, kjit_operand_type(call->operands[i]));
    }
    kjit_buffer_text(out, "struct kjit_operands {\n");
    for (size_t i = 0; i < call->operand_count; i++)
        kjit_buffer_format(out, "kjit_element%zu %s%s;\n", i, declarator(call, plan, i), plan->names[i]);
    write_function(call, TEXT_STATEMENT, "void kjit_statement(const long long i)", out);
    write_function(call, TEXT_CONDITION, "bool kjit_condition(const long long i)", out);
    write_function(call, TEXT_KEY, "auto kjit_key(const long long i)", out);
    write_function(
        call, TEXT_VALUE,
        result ? "kjit_result kjit_value(const long long i)" : "auto kjit_value(const long long i)", out);
    kjit_buffer_text(out, "};\n#line 1 \"" OWN_FILE "\"\n");
    if (!result)
        kjit_buffer_format(out, "typedef %s kjit_result;\n",
                           call->texts[TEXT_VALUE] ? "decltype(((kjit_operands *)0)->kjit_value(0))"
                                                   : "void");
    if (!result && call->out)
        kjit_buffer_format(out,
                           "static_assert(sizeof(kjit_result) == %zu, \"the value is not of the output's "
                           "type; name that with KJIT_AS(output, Type)\");\n",
                           (size_t)call->out->arg.type.pointee_size);
    kjit_buffer_text(out, "struct kjit_problem : kjit_operands {\ntypedef ::kjit_result kjit_result;\n");
    write_function(call, TEXT_OPERATOR, "kjit_result kjit_combine(kjit_result a, kjit_result b)", out);
    write_function(call, TEXT_IDENTITY, "kjit_result kjit_identity()", out);
    kjit_buffer_text(out, "};\n#line 1 \"" OWN_FILE "\"\n");
}

// Each operand is a parameter, so that a launch checks it, and can compile it in. Numbers are spelled out,
// since kjit reads the signature of such a kernel from its symbol, which is quicker than to ask the compiler.
static void write_kernel(const struct call *call, const struct plan *plan, const struct kernel_form *kernel,
                         struct buffer *out) {
    kjit_buffer_format(out, "__global__ void __launch_bounds__(%s) %s(", kernel->bounds, kernel->name);
    for (size_t i = 0; i < call->operand_count; i++) {
        const kjit_operand *operand = call->operands[i];
        if (operand->type_name)
            kjit_buffer_format(out, "kjit_element%zu ", i);
        else
            kjit_buffer_format(out, "%s ", kjit_operand_type(operand));
        kjit_buffer_format(out, "%s%skjit_%zu, ", declarator(call, plan, i),
                           kernel->has_restrict && kjit_operand_is_array(operand) ? "__restrict__ " : "", i);
    }
    if (kernel->has_output) {
        const char *type = call->out->type_name ? NULL : kjit_operand_type(call->out);
        kjit_buffer_format(out, "%s *kjit_out, ", type ? type : "kjit_result");
    }
    kjit_buffer_format(out, "%s) {\n[[maybe_unused]] const kjit_problem kjit_p = {{", kernel->parameters);
    for (size_t i = 0; i < call->operand_count; i++) kjit_buffer_format(out, "kjit_%zu, ", i);
    kjit_buffer_format(out, "}};\n%s\n}\n", kernel->body);
}

static void write_source(const struct call *call, const struct plan *plan, struct buffer *out) {
    const struct form *form = call->form;
    write_includes(call, out);
    if (call->settings.code) kjit_buffer_format(out, "#line 1 \"the preamble\"\n%s\n\n", call->settings.code);
    write_problem(call, plan, out);
    for (size_t i = 0; i < MOST_CONSTANTS && form->constants[i]; i++)
        kjit_buffer_format(out, "#define %s %d\n", form->constants[i], call->constants[i]);
    if (form->declarations) kjit_buffer_format(out, "%s\n", form->declarations);
    for (size_t i = 0; i < MOST_KERNELS && form->kernels[i].name; i++)
        write_kernel(call, plan, &form->kernels[i], out);
}

// Retells one line of the compiler's log, if it is an error, and says whether it was.
static bool retell_line(const struct call *call, struct bytes line, bool takes_own, struct buffer *out) {
    const char *mark = memmem(line.data, line.size, "error: ", strlen("error: "));
    if (!mark || *line.data == ' ') return false;
    struct bytes place = {line.data, (size_t)(mark - line.data)}, message = {mark + strlen("error: "), 0};
    message.size = (size_t)(line.data + line.size - message.data);
    bool is_own = kjit_starts_with(place.data, "algorithms/");
    if (is_own && !takes_own) return false;
    kjit_buffer_format(out, "%s: ", call->name);
    for (enum text which = 0; which < TEXTS; which++) {
        if (!call->texts[which] || !kjit_starts_with(place.data, kjit_text_roles[which])) continue;
        kjit_buffer_format(out, "in %s \"%s\": %.*s\n", kjit_text_roles[which], call->texts[which],
                           BYTES_ARGS(message));
        return true;
    }
    const char *own_cause = kjit_call_has_options(call) ? "its types do not suit it, or a -D takes a name of "
                                                          "kjit's kernels, and belongs in .code as a #define"
                                                        : "its types do not suit it";
    if (is_own || kjit_starts_with(place.data, "the operands"))
        kjit_buffer_format(out, "%s: %.*s\n", is_own ? own_cause : "in the operands' names or types",
                           BYTES_ARGS(message));
    else
        kjit_buffer_format(out, "%.*s\n", BYTES_ARGS(line));
    return true;
}

static size_t retell_errors(const struct call *call, const char *log, bool takes_own, struct buffer *out) {
    size_t count = 0;
    for (size_t size; *log && count < (takes_own ? 1 : MOST_ERRORS); log += size + (log[size] != 0))
        count += retell_line(call, (struct bytes){log, size = strcspn(log, "\n")}, takes_own, out);
    return count;
}

// Errors in the algorithm's own code mostly follow from the caller's, and are told only if there are no
// others.
static kjit_status retell(const struct call *call, const struct plan *plan) {
    struct buffer text = {0};
    if (!retell_errors(call, kjit_last_error(), false, &text) &&
        !retell_errors(call, kjit_last_error(), true, &text))
        kjit_buffer_format(&text, "%s: %s\n", call->name, kjit_last_error());
    kjit_buffer_text(&text, "The names are: long long i");
    for (size_t i = 0; i < call->operand_count; i++) {
        bool points = kjit_operand_is_array(call->operands[i]);
        kjit_buffer_format(&text, ", %s%s %s%s", points && is_read_only(call, plan, i) ? "const " : "",
                           kjit_operand_type(call->operands[i]), points ? "*" : "", plan->names[i]);
    }
    for (size_t i = 0; call->texts[TEXT_STATEMENT] && i < call->operand_count; i++)
        if (plan->uses[i].is_shared && kjit_operand_is_array(call->operands[i]))
            kjit_buffer_format(
                &text,
                "\n%s is const, since one i could read what another writes. Write to another array, or "
                "name each part, as in KJIT_NAMED(upper, %s + half). If no two meet, index it by a copy of i",
                plan->names[i], plan->names[i]);
    kjit_status status = text.failed ? FAIL_NO_MEMORY() : FAIL(KJIT_ERROR_COMPILE, "%s", text.data);
    kjit_buffer_free(&text);
    return status;
}

// The caller's headers, and those of the algorithms' that `source` or one of those names.
static kjit_header *all_headers(const kjit_header *given, const char *source) {
    size_t count = 0;
    while (given && given[count].name) count++;
    kjit_header *all = calloc(count + kjit_algorithm_source_count + 1, sizeof *all);
    if (!all) return NULL;
    for (size_t i = 0; i < count; i++) all[i] = given[i];
    uint64_t taken = 0;
    for (size_t next = count; source; source = all[next++].code) {
        for (size_t i = 0; i < kjit_algorithm_source_count; i++) {
            const struct named_bytes *header = &kjit_algorithm_source[i];
            if (taken >> i & 1 || !strstr(source, header->name)) continue;
            taken |= (uint64_t)1 << i;
            all[count++] = (kjit_header){header->name, header->contents.data};
        }
    }
    return all;
}

kjit_status kjit_source_load(const struct call *call, const struct plan *plan, kjit_module **out) {
    for (size_t i = 0; i < call->operand_count; i++)
        if (!kjit_operand_type(call->operands[i]))
            return REFUSE(
                call,
                "%s is %s, which kjit has no name for on the device; give it one with KJIT_AS(%s, Type)",
                plan->names[i], kjit_type_spell(call->operands[i]->arg.type).text, plan->names[i]);
    struct buffer source = {0};
    write_source(call, plan, &source);
    kjit_header *headers = all_headers(call->settings.headers, source.data);
    kjit_module_desc desc = call->settings;
    desc.name = call->form->kernels[0].name;
    desc.code = source.data;
    desc.headers = headers;
    if (!desc.more_options) desc.more_options = "";
    kjit_status status =
        source.failed || !headers ? FAIL_NO_MEMORY() : module_load_or_build(call->device, &desc, out);
    free(headers);
    kjit_buffer_free(&source);
    return status == KJIT_ERROR_COMPILE ? retell(call, plan) : status;
}
