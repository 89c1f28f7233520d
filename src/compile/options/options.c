// Reads the arguments in order. Each is looked up in the table of flags.c, and is passed on by its long name,
// translated, dropped or refused.
#include "compile/options/options.h"

#include "base/map.h"
#include "base/text.h"
#include "compile/options/flags.h"
#include "compile/options/parts.h"
#include "image/host_options.h"

#include <ctype.h>
#include <string.h>

struct option_parser {
    struct arena *arena;
    struct options *out;
    string_vector system_dirs;
    // nvcc puts what is for the host's compiler before its own -I, -O and macros, wherever each was written.
    string_vector host_dirs, own_macros;
    const char *own_level;
    const char *argument; // The one being read, for messages.
    bool took_next;       // Its value is the next argument.
    bool any_arch;        // -arch=native or the like.
};

// `text` is NULL where there was no memory to make it.
static kjit_status add(struct option_parser *parser, string_vector *list, const char *text) {
    return kjit_strings_add(parser->arena, list, text);
}

static kjit_status add_flag(struct option_parser *parser, const char *start, const char *end) {
    return add(parser, &parser->out->flags, kjit_arena_format(parser->arena, "%s%s", start, end));
}

static kjit_status split(struct option_parser *parser, const char *text, const char *separators,
                         string_vector *out) {
    *out = (string_vector){0};
    return kjit_strings_split(parser->arena, text, separators, out);
}

static size_t name_length(const char *text) {
    size_t length = 0;
    if (isdigit((unsigned char)*text)) return 0;
    while (kjit_in_word(text[length])) length++;
    return length;
}

// Steps over one character, or over a whole string literal.
static const char *step(const char *at) {
    if (*at != '"') return at + 1;
    for (at++; *at && *at != '"'; at++)
        if (*at == '\\' && at[1]) at++;
    return *at ? at + 1 : at;
}

// nvcc reads "A=1,B=2" as two macros and NVRTC reads "A=1,2" as one, so a value ends only at a comma
// that another definition follows.
static const char *end_of_value(const char *at) {
    for (int depth = 0; *at; at = step(at)) {
        if (at[0] == '\\' && at[1] == ',')
            at++;
        else if (strchr("([{", *at))
            depth++;
        else if (strchr(")]}", *at))
            depth--;
        else if (*at == ',' && depth == 0) {
            const char *next = at + 1 + name_length(at + 1);
            if (next > at + 1 && next[0] == '=' && next[1] != '=') break;
        }
    }
    return at;
}

// Drops the backslash of nvcc's "\,".
static void unescape_commas(char *text) {
    for (char *to = text; (*to = *text); text++)
        if (text[0] != '\\' || text[1] != ',') to++;
}

static kjit_status define(struct option_parser *parser, const char *text) {
    for (;;) {
        const char *end = text + name_length(text);
        if (end > text && *end == '(' && strchr(end, ')')) end = strchr(end, ')') + 1;
        if (end == text || (*end && *end != '=' && *end != ','))
            return FAIL(KJIT_ERROR_ARGUMENT, "option %s: \"%s\" is not NAME or NAME=VALUE", parser->argument,
                        text);
        const char *implied = *end == '=' ? "" : "=1";
        if (*end == '=') end = end_of_value(end);
        char *flag =
            kjit_arena_format(parser->arena, "--define-macro=%.*s%s", (int)(end - text), text, implied);
        if (flag) unescape_commas(flag);
        TRY(add(parser, &parser->out->flags, flag));
        if (!*end) return KJIT_OK;
        text = end + 1;
    }
}

static kjit_status add_each(struct option_parser *parser, const char *prefix, const char *list,
                            const char *separators) {
    string_vector items;
    TRY(split(parser, list, separators, &items));
    for (size_t i = 0; i < items.count; i++) TRY(add_flag(parser, prefix, items.items[i]));
    return KJIT_OK;
}

static kjit_status add_target(struct option_parser *parser, const char *target) {
    string_vector *targets = &parser->out->targets;
    for (size_t i = 0; target && i < targets->count; i++)
        if (strcmp(targets->items[i], target) == 0) return KJIT_OK;
    return add(parser, targets, target);
}

// From "arch=compute_90,code=[sm_90,compute_90]" or "sm_80,sm_90". An image holds both PTX and a
// cubin, so sm_90 stands for compute_90 too.
static kjit_status add_targets(struct option_parser *parser, const char *text) {
    string_vector words;
    const char *code = strstr(text, "code=");
    TRY(split(parser, code ? code + strlen("code=") : text, ",[]\"'\\ ", &words));
    size_t found = 0;
    for (; found < words.count && strncmp(words.items[found], "arch=", 5) != 0; found++) {
        const char *number = strchr(words.items[found], '_');
        if (!number || !isdigit((unsigned char)number[1])) break;
        TRY(add_target(parser, kjit_arena_format(parser->arena, "sm%s", number)));
    }
    if (found > 0) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "option %s: \"%s\" names no architecture, such as code=sm_90",
                parser->argument, text);
}

static kjit_status set_arch(struct option_parser *parser, const char *value) {
    parser->any_arch = !strcmp(value, "native") || !strcmp(value, "all") || !strcmp(value, "all-major");
    string_vector *archs = &parser->out->archs;
    TRY(add(parser, archs, kjit_arena_string(parser->arena, value)));
    parser->out->arch = parser->any_arch ? NULL : archs->items[archs->count - 1];
    return KJIT_OK;
}

static kjit_status set_standard(struct option_parser *parser, const char *value) {
    // NVRTC needs C++14 to find the kernels' signatures, and it accepts what the older standards do.
    static const char *const years[][2] = {{"98", "14"}, {"03", "14"}, {"11", "14"}, {"0x", "14"},
                                           {"14", "14"}, {"17", "17"}, {"1z", "17"}, {"20", "20"},
                                           {"2a", "20"}, {"23", "23"}};
    const char *year = !strncmp(value, "c++", 3) ? value + 3 : !strncmp(value, "gnu++", 5) ? value + 5 : "";
    parser->out->nvcc_options &= ~(unsigned)NVCC_CXX11;
    if (kjit_is_among(kjit_bytes(year), "98 03 11 0x")) parser->out->nvcc_options |= NVCC_CXX11;
    for (size_t i = 0; i < COUNT_OF(years); i++)
        if (strcmp(year, years[i][0]) == 0) return add_flag(parser, "--std=c++", years[i][1]);
    return FAIL(KJIT_ERROR_ARGUMENT, "option %s: \"%s\" is not a C++ standard, such as c++17",
                parser->argument, value);
}

// `option` is NULL where there was no memory to make it.
static kjit_status keep_for_host(struct option_parser *parser, const char *option) {
    if (option && !kjit_host_option_is_passed(option)) return KJIT_OK;
    return add(parser, &parser->out->host_options, option);
}

static kjit_status drop(struct option_parser *parser, const char *value) {
    struct arena *arena = parser->arena;
    bool joined = !parser->took_next;
    const char *start = parser->argument + strspn(parser->argument, "-");
    struct bytes name = {start, strcspn(start, "= \t")};
    TRY(add(parser, &parser->out->dropped,
            kjit_arena_format(arena, "%s%s%s", parser->argument, joined ? "" : " ", joined ? "" : value)));
    if (kjit_is_among(name, "no-exceptions noeh")) return keep_for_host(parser, "-fno-exceptions");
    if (!kjit_is_among(name, "O* optimize"))
        return keep_for_host(
            parser, kjit_arena_format(arena, "-%.*s%s%s", BYTES_ARGS(name), *value ? "=" : "", value));
    parser->own_level = kjit_arena_format(arena, "-O%s", *value ? value : start + 1);
    return parser->own_level ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status own_macros(struct option_parser *parser, const struct flag *flag, const char *value) {
    const string_vector *flags = &parser->out->flags;
    size_t first = flags->count;
    TRY(flag->action == FLAG_DEFINE ? define(parser, value) : add_each(parser, OPTION_UNDEFINE, value, ","));
    while (first < flags->count) TRY(add(parser, &parser->own_macros, flags->items[first++]));
    return KJIT_OK;
}

static kjit_status host_macro(struct option_parser *parser, char letter, const char *operand) {
    struct bytes name = {operand, name_length(operand)};
    if (strchr(operand, '\\'))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "option %s: kjit cannot tell what a shell makes of %s; pass it with -D", parser->argument,
                    operand);
    for (size_t i = 0; i < parser->own_macros.count; i++)
        if (kjit_bytes_equal(kjit_macro_option_name(parser->own_macros.items[i]), name)) return KJIT_OK;
    return letter == 'D' ? define(parser, operand) : add_flag(parser, OPTION_UNDEFINE, operand);
}

// A shell reads the host's options on the way, and keeps in one piece what kjit would split.
static kjit_status unquote(struct option_parser *parser, const char **value) {
    bool has_operand = strstr(*value, "-D") || strstr(*value, "-U") || strstr(*value, "-I");
    char *text = kjit_arena_string(parser->arena, *value), *end = text, quote = 0;
    if (!text) return FAIL_NO_MEMORY();
    for (const char *at = *value; *at; at++) {
        if (quote && has_operand && strchr(", \t", *at))
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "option %s: %s has a space or a comma in quotes; give its -D, -U and -I as options "
                        "of their own",
                        parser->argument, *value);
        if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? '\0' : *at;
        else
            *end++ = *at;
    }
    *end = 0;
    *value = text;
    return KJIT_OK;
}

// Whether it may define a macro, and is not given to nvcc. gcc takes --NAME for -fNAME, and has long names
// for -m, -O, -D and more.
static bool is_in_doubt(const char *word, const char *before) {
    static const char HARMLESS[] =
        "--param --param=* --coverage -falign-* -fconstexpr-* -fdiagnostics-* -finline-* -flto* "
        "-fmax-errors=* "
        "-fmessage-length=* -f*-prefix-map=* -fprofile-* -frandom-seed=* -fsanitize-* -fno-sanitize-* "
        "-ftemplate-* -ftls-model=* -ftrivial-auto-var-init=* -fuse-ld=* -f*-cost-model=* -fvisibility=* "
        "-fzero-call-used-regs=*";
    return kjit_is_among(kjit_bytes(word),
                         "--* -f*=* -specs* -B* -wrapper -ansi -trigraphs -traditional* -A*") &&
           !kjit_host_option_is_passed(word) && !kjit_is_among(kjit_bytes(word), HARMLESS) &&
           !kjit_is_among(kjit_bytes(before), "-Wl -Wl\\ -Wa -Wa\\ -Xlinker -Xassembler");
}

// nvcc runs the host's preprocessor over device code too, so macros and folders meant for it count.
static kjit_status host_options(struct option_parser *parser, const char *value) {
    string_vector words;
    TRY(unquote(parser, &value));
    TRY(split(parser, value, ", \t", &words));
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (kjit_is_among(kjit_bytes(word),
                          "-funsigned-* -fshort-* -fpack-struct* -fno-signed-char -fno-signed-bitfields "
                          "-f*exec-charset* "
                          "-finput-charset* -fms-extensions -mms-bitfields -mlong-double* -m32 -mx32 "
                          "-include* -imacros* -iquote* -idirafter* -nostdinc* -undef @* -isysroot* "
                          "-iwithprefix* -fbuilding-libgcc"))
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "option %s: %s is not supported: with nvcc it changes device code too",
                        parser->argument, word);
        if (is_in_doubt(word, i ? words.items[i - 1] : ""))
            return FAIL(
                KJIT_ERROR_ARGUMENT,
                "option %s: %s is not supported: with nvcc it may change device code too; %sleave it out",
                parser->argument, word,
                word[1] == '-' ? "write its form with one dash, as -ffast-math is for --fast-math, or " : "");
        if (kjit_starts_with(word, "-isystem") && (word[8] || i + 1 < words.count)) {
            TRY(add(parser, &parser->system_dirs, word[8] ? word + 8 : words.items[++i]));
            continue;
        }
        if (word[0] != '-' || !word[1] || !strchr("DUI", word[1])) {
            TRY(add(parser, &parser->out->dropped, word));
            TRY(keep_for_host(parser, word));
            continue;
        }
        const char *operand = word[2] || i + 1 == words.count ? word + 2 : words.items[++i];
        if (!*operand)
            return FAIL(KJIT_ERROR_ARGUMENT, "option %s: %s needs a value", parser->argument, word);
        TRY(word[1] == 'I' ? add(parser, &parser->host_dirs, operand) : host_macro(parser, word[1], operand));
    }
    return KJIT_OK;
}

// Only what steers diagnostics: the front end's other options could read files behind the cache's back.
static kjit_status front_end_options(struct option_parser *parser, const char *value) {
    string_vector words;
    TRY(split(parser, value, " \t\"", &words));
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (!kjit_is_among(kjit_bytes(word),
                           "--diag_* --display_error_number* --promote_warnings* --pending_instantiations=*"))
            return FAIL(KJIT_ERROR_ARGUMENT, "option %s: \"%s\" is not supported; those for diagnostics are",
                        parser->argument, word);
        if (kjit_starts_with(word, "--diag_") && !strchr(word, '=') && i + 1 < words.count)
            word = kjit_arena_format(parser->arena, "%s=%s", word, words.items[++i]);
        if (!word) return FAIL_NO_MEMORY();
        TRY(add_flag(parser, "-Xcudafe=", word));
    }
    return KJIT_OK;
}

// The assembler is not told of a file, which it would read or write behind the cache's back.
static kjit_status assembler_options(struct option_parser *parser, const char *value) {
    string_vector words;
    TRY(split(parser, value, ", \t\"", &words));
    for (size_t i = 0; i < words.count; i++)
        if (strpbrk(words.items[i], "/.") ||
            kjit_is_among(kjit_bytes(words.items[i]),
                          "-optf* --options-file* -o -o=* --output-file* *-controls*"))
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "option %s: %s is not supported, since the cache cannot follow a file of "
                        "the assembler's; pass the options that the file holds",
                        parser->argument, words.items[i]);
    return add_flag(parser, OPTION_PTXAS, value);
}

static kjit_status apply(struct option_parser *parser, const struct flag *flag, const char *value) {
    struct arena *arena = parser->arena;
    struct options *out = parser->out;
    switch (flag->action) {
    case FLAG_PASS:
        return add(parser, &out->flags,
                   kjit_arena_format(arena, "--%.*s%s%s", (int)strcspn(flag->names, " "), flag->names,
                                     *value ? "=" : "", value));
    case FLAG_OUTPUT:
        TRY(add(parser, &out->outputs,
                kjit_arena_string(arena, parser->argument + strspn(parser->argument, "-"))));
        return flag->text ? add_flag(parser, flag->text, "") : drop(parser, value);
    case FLAG_REPLACE: return add_flag(parser, flag->text, value);
    case FLAG_DEFINE:
    case FLAG_UNDEFINE: return own_macros(parser, flag, value);
    case FLAG_INCLUDE_DIR: return add(parser, &out->include_dirs, kjit_arena_string(arena, value));
    case FLAG_SYSTEM_DIR: return add(parser, &parser->system_dirs, kjit_arena_string(arena, value));
    case FLAG_PRE_INCLUDE: return add(parser, &out->pre_includes, kjit_arena_string(arena, value));
    case FLAG_ARCH: return set_arch(parser, value);
    case FLAG_TARGETS: return add_targets(parser, value);
    case FLAG_STANDARD: return set_standard(parser, value);
    case FLAG_HOST_OPTIONS: return host_options(parser, value);
    case FLAG_HOST_COMPILER:
        return (out->host_compiler = kjit_arena_string(arena, value)) ? KJIT_OK : FAIL_NO_MEMORY();
    case FLAG_ANY_HOST: out->nvcc_options |= NVCC_ANY_HOST; return KJIT_OK;
    case FLAG_FRONT_END: return front_end_options(parser, value);
    case FLAG_ASSEMBLER: return assembler_options(parser, value);
    case FLAG_RELAXED_CONSTEXPR: out->nvcc_options |= NVCC_RELAXED_CONSTEXPR; return KJIT_OK;
    case FLAG_WARNINGS_AS_ERRORS:
        return strstr(value, "all-warnings") ? add_flag(parser, "-Xcudafe=", "--promote_warnings")
                                             : drop(parser, value);
    case FLAG_DEFAULT_STREAM:
        return strcmp(value, "per-thread") ? drop(parser, value)
                                           : define(parser, "CUDA_API_PER_THREAD_DEFAULT_STREAM");
    default: return drop(parser, value);
    }
}

static bool needs_value(const struct flag *flag) {
    return flag->form != FORM_BARE && flag->form != FORM_OPTIONAL;
}

// A second option in one string would become part of a macro's value or a folder's name.
static kjit_status refuse_several(const char *argument, const struct flag *flag, const char *value) {
    bool own_syntax =
        flag->action == FLAG_HOST_OPTIONS || flag->action == FLAG_FRONT_END || flag->action == FLAG_ASSEMBLER;
    if (own_syntax && value && value[-1] == '=') return KJIT_OK;
    bool bare = !needs_value(flag);
    for (const char *at = bare || !value ? argument : value, *unused; *at; at = step(at)) {
        if (!isspace((unsigned char)*at)) continue;
        const struct flag *next = kjit_flag_find(at + 1, &unused);
        // In "-DD=a -x" the rest is arithmetic.
        if (next && flag->action == FLAG_DEFINE && islower((unsigned char)at[2]) &&
            !isalnum((unsigned char)at[3]))
            continue;
        if (next || bare)
            return FAIL(KJIT_ERROR_ARGUMENT, "\"%s\" holds several options; give each a string of its own",
                        argument);
    }
    return KJIT_OK;
}

bool kjit_option_takes_next(const char *argument) {
    const char *value;
    const struct flag *flag = kjit_flag_find(argument, &value);
    return flag && needs_value(flag) && !value;
}

// Reads the option at `*cursor`, and leaves `*cursor` at its last argument.
static kjit_status read_option(struct option_parser *parser, const char *const **cursor) {
    const char *argument = parser->argument = **cursor + strspn(**cursor, " \t"), *value;
    if (!*argument) return KJIT_OK;
    const struct flag *flag = kjit_flag_find(argument, &value);
    if (!flag) return FAIL(KJIT_ERROR_ARGUMENT, "unknown compiler option \"%s\"", argument);
    if (flag->action == FLAG_REFUSE)
        return FAIL(KJIT_ERROR_ARGUMENT, "option %s is not supported: %s", argument, flag->text);
    TRY(refuse_several(argument, flag, value));
    parser->took_next = false;
    if (needs_value(flag) && !value) {
        // The host's -Werror has no value, and nvcc's has.
        if (flag->action == FLAG_WARNINGS_AS_ERRORS && (!(*cursor)[1] || (*cursor)[1][0] == '-'))
            return drop(parser, "");
        if ((*cursor)[1]) value = *++*cursor;
        parser->took_next = true;
    }
    if (needs_value(flag) && (!value || !*value))
        return FAIL(KJIT_ERROR_ARGUMENT, "option %s needs a value", argument);
    if (flag->form == FORM_BARE && value)
        return FAIL(KJIT_ERROR_ARGUMENT, "option %s takes no value", argument);
    if (!value) value = "";
    if (flag->form == FORM_BOOLEAN && strcmp(value, "true") != 0 && strcmp(value, "false") != 0) {
        if (strcmp(value, "1") != 0 && strcmp(value, "0") != 0)
            return FAIL(KJIT_ERROR_ARGUMENT, "option %s takes true or false, not \"%s\"", argument, value);
        value = *value == '1' ? "true" : "false";
    }
    if (flag->action == FLAG_DEFINE && strpbrk(value, "\r\n"))
        return FAIL(KJIT_ERROR_ARGUMENT, "option %s: a macro cannot hold a line break", argument);
    return apply(parser, flag, value);
}

// As with gcc, a folder that is also given with -isystem loses its place among the others.
static kjit_status add_system_dirs(struct option_parser *parser) {
    string_vector *dirs = &parser->out->include_dirs, given = parser->host_dirs, system = parser->system_dirs;
    for (size_t i = 0; i < dirs->count; i++) TRY(add(parser, &given, dirs->items[i]));
    struct map is_system = {0};
    for (size_t i = 0; i < system.count; i++)
        if (!kjit_map_put(parser->arena, &is_system, system.items[i], strlen(system.items[i]), dirs))
            return FAIL_NO_MEMORY();
    dirs->count = 0;
    for (size_t i = 0; i < given.count; i++)
        if (!kjit_map_get(&is_system, given.items[i], strlen(given.items[i])))
            TRY(add(parser, dirs, given.items[i]));
    for (size_t i = 0; i < system.count; i++) TRY(add(parser, dirs, system.items[i]));
    return KJIT_OK;
}

kjit_status kjit_options_parse(struct arena *arena, const char *const *arguments, struct options *out) {
    *out = (struct options){0};
    struct option_parser parser = {.arena = arena, .out = out};
    for (; arguments && *arguments; arguments++) TRY(read_option(&parser, &arguments));
    TRY(add_system_dirs(&parser));
    if (parser.own_level) TRY(keep_for_host(&parser, parser.own_level));
    // In "-arch=compute_80 -code=sm_90" the first only names the PTX.
    bool open = !out->arch ? !parser.any_arch : strncmp(out->arch, "compute_", 8) == 0;
    if (open && out->targets.count > 0) out->arch = out->targets.count == 1 ? out->targets.items[0] : NULL;
    return KJIT_OK;
}

kjit_status kjit_options_drop_absolute_paths(struct arena *arena, const char *const *arguments,
                                             string_vector *out) {
    *out = (string_vector){0};
    for (const char *const *at = arguments; at && *at; at++) {
        const char *const *first = at, *value;
        const struct flag *flag = kjit_flag_find(*at, &value);
        if (kjit_option_takes_next(*at) && at[1]) value = *++at;
        if (flag && flag->action == FLAG_HOST_COMPILER) continue;
        if (!flag || !value || *value != '/')
            while (first <= at) TRY(kjit_strings_add(arena, out, *first++));
        else if (flag->action == FLAG_PRE_INCLUDE)
            TRY(kjit_strings_add(arena, out,
                                 kjit_arena_format(arena, OPTION_PRE_INCLUDE "%s", kjit_file_name(value))));
    }
    return PUSH(arena, out, NULL) ? KJIT_OK : FAIL_NO_MEMORY();
}

struct bytes kjit_macro_option_name(const char *option) {
    if (!kjit_starts_with(option, OPTION_DEFINE) && !kjit_starts_with(option, OPTION_UNDEFINE))
        return kjit_bytes("");
    const char *name = strchr(option, '=') + 1;
    return (struct bytes){name, strcspn(name, "=(")};
}
