// Checks the parameters, lists or samples the configurations that are allowed, and turns a configuration into
// a module's description.
#include "tune/space.h"

#include "base/buffer.h"
#include "base/text.h"

#include <errno.h>
#include <math.h>

// A larger space is sampled, until that many are found or that many draws are spent.
enum { MOST_LISTED = 1 << 20, SAMPLE = 1 << 14, MOST_DRAWS = 1 << 22 };

// The first are taken in order, since the reference is among them.
enum { DIGESTED_CONFIGS = 256, DIGESTED_IN_ORDER = 64 };

static size_t word_length(const char *text) {
    size_t length = 0;
    while (kjit_in_word(text[length])) length++;
    return length;
}

static bool has_word(const char *text, const char *word) {
    for (size_t length; text && *text; text += length ? length : 1)
        if (bytes_are((struct bytes){text, length = word_length(text)}, word)) return true;
    return false;
}

static kjit_status check_param(const struct search_space *space, const kjit_param *param) {
    const char *name = param->name;
    if (!name || !*name || name[word_length(name)] || (*name >= '0' && *name <= '9'))
        return FAIL(KJIT_ERROR_ARGUMENT, "parameter %zu is named \"%s\", which is no identifier",
                    space->count + 1, name ? name : "");
    if ((unsigned)param->kind > KJIT_PARAM_COMPILER)
        return FAIL(KJIT_ERROR_ARGUMENT, "the .kind of parameter %s is no kjit_param_kind", name);
    if (!param->values || !*param->values)
        return FAIL(KJIT_ERROR_ARGUMENT, "parameter %s has no values", name);
    if (param->kind == KJIT_PARAM_TEMPLATE && !has_word(space->kernel, name))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "parameter %s is a template argument, so .kernel must name it, as in \"sum<%s>\"", name,
                    name);
    for (size_t i = 0; i < space->count; i++) {
        if (strcmp(space->dimensions[i].name, name) == 0)
            return FAIL(KJIT_ERROR_ARGUMENT, "two parameters are named %s", name);
        if (param->kind == KJIT_PARAM_COMPILER && space->dimensions[i].kind == param->kind)
            return FAIL(KJIT_ERROR_ARGUMENT, "both %s and %s choose the compiler", space->dimensions[i].name,
                        name);
    }
    return KJIT_OK;
}

static size_t find_value(const struct dimension *dimension, const char *value) {
    size_t at = 0;
    while (at < dimension->values.count && strcmp(dimension->values.items[at], value) != 0) at++;
    return at;
}

static kjit_status add_dimension(struct arena *arena, struct search_space *space, const kjit_param *param) {
    if (space->count == MOST_PARAMS)
        return FAIL(KJIT_ERROR_ARGUMENT, "there are more than %d parameters", MOST_PARAMS);
    TRY(check_param(space, param));
    struct dimension *dimension = &space->dimensions[space->count++];
    *dimension = (struct dimension){kjit_arena_string(arena, param->name), .kind = param->kind};
    if (!dimension->name) return FAIL_NO_MEMORY();
    for (const char *const *value = param->values; *value; value++) {
        if (dimension->values.count == MOST_VALUES)
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "parameter %s has more than %d values; does its list end with NULL?", param->name,
                        MOST_VALUES);
        if (find_value(dimension, *value) < dimension->values.count)
            return FAIL(KJIT_ERROR_ARGUMENT, "parameter %s has the value \"%s\" twice", param->name, *value);
        TRY(kjit_strings_add(arena, &dimension->values, kjit_arena_string(arena, *value)));
    }
    return KJIT_OK;
}

kjit_status kjit_space_make(struct arena *arena, const kjit_tune_desc *desc, struct search_space *out) {
    *out = (struct search_space){.size = 1, .allow = desc->allow, .user = desc->user};
    if (!(out->dimensions = kjit_arena_alloc(arena, MOST_PARAMS, sizeof *out->dimensions)) ||
        (desc->kernel && !(out->kernel = kjit_arena_string(arena, desc->kernel))))
        return FAIL_NO_MEMORY();
    for (const kjit_param *param = desc->params; param && (param->name || param->values); param++)
        TRY(add_dimension(arena, out, param));
    if (!out->count) return FAIL(KJIT_ERROR_ARGUMENT, "there is nothing to tune: .params has no parameter");
    for (size_t i = out->count; i--;) {
        out->dimensions[i].stride = out->size;
        if (__builtin_mul_overflow(out->size, out->dimensions[i].values.count, &out->size) ||
            out->size > INT64_MAX)
            return FAIL(KJIT_ERROR_ARGUMENT, "the parameters make more than 2^63 combinations");
    }
    return KJIT_OK;
}

static const char *value_in(const struct search_space *space, uint64_t config, size_t dimension) {
    return space->dimensions[dimension].values.items[kjit_space_digit(space, config, dimension)];
}

void kjit_trial_set(struct trial *trial, struct search_space *space, uint64_t config) {
    trial->shown = (kjit_trial){.values = trial->values, .cost = NAN};
    trial->space = space;
    trial->config = config;
    for (size_t i = 0; i < space->count; i++) trial->values[i] = value_in(space, config, i);
    trial->values[space->count] = NULL;
}

const char *kjit_trial_text(const kjit_trial *trial, const char *name) {
    if (!trial) return "";
    struct search_space *space = ((const struct trial *)trial)->space;
    for (size_t i = 0; name && i < space->count; i++)
        if (strcmp(space->dimensions[i].name, name) == 0) return trial->values[i];
    if (!*space->misuse)
        snprintf(space->misuse, sizeof space->misuse, "a callback asks for \"%s\", which is no parameter",
                 name ? name : "");
    return "";
}

int64_t kjit_trial_number(const kjit_trial *trial, const char *name) {
    const char *text = kjit_trial_text(trial, name);
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 0);
    if (*text && !*end && !errno) return number;
    struct search_space *space = trial ? ((const struct trial *)trial)->space : NULL;
    if (space && !*space->misuse)
        snprintf(space->misuse, sizeof space->misuse,
                 "a callback asks for %s as an integer, but it is \"%s\"", name, text);
    return INT64_MIN;
}

bool kjit_space_allows(struct search_space *space, uint64_t config) {
    struct trial trial;
    if (!space->allow) return true;
    kjit_trial_set(&trial, space, config);
    return space->allow(&trial.shown, space->user);
}

kjit_status kjit_space_check_use(const struct search_space *space) {
    return *space->misuse ? FAIL(KJIT_ERROR_ARGUMENT, "%s", space->misuse) : KJIT_OK;
}

static int compare_configs(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

kjit_status kjit_space_list(struct arena *arena, struct search_space *space, config_vector *out,
                            bool *is_whole) {
    uint64_t state = 0;
    *is_whole = space->size <= MOST_LISTED;
    for (uint64_t i = 0; *is_whole ? i < space->size : i < MOST_DRAWS && out->count < SAMPLE; i++) {
        uint64_t config = *is_whole || !i ? i : kjit_random_next(&state) % space->size;
        if (kjit_space_allows(space, config) && !PUSH(arena, out, config)) return FAIL_NO_MEMORY();
        TRY(kjit_space_check_use(space));
    }
    if (!out->count)
        return FAIL(KJIT_ERROR_ARGUMENT, ".allow rules out every configuration%s",
                    *is_whole ? "" : " of some millions that were drawn");
    if (*is_whole) return KJIT_OK;
    qsort(out->items, out->count, sizeof *out->items, compare_configs);
    size_t kept = 1;
    for (size_t i = 1; i < out->count; i++)
        if (out->items[i] != out->items[kept - 1]) out->items[kept++] = out->items[i];
    out->count = kept;
    return KJIT_OK;
}

struct digest kjit_space_digest(struct search_space *space) {
    bool allowed[DIGESTED_CONFIGS] = {0};
    uint64_t state = 0;
    for (uint64_t i = 0; i < DIGESTED_CONFIGS && i < space->size; i++)
        allowed[i] = kjit_space_allows(space, space->size <= DIGESTED_CONFIGS || i < DIGESTED_IN_ORDER
                                                  ? i
                                                  : kjit_random_next(&state) % space->size);
    struct digest digest = kjit_digest(allowed, sizeof allowed);
    for (const struct dimension *it = space->dimensions; it < space->dimensions + space->count; it++) {
        digest = kjit_digest_more(digest, it->name, strlen(it->name) + 1);
        digest.low += it->kind;
        for (size_t i = 0; i < it->values.count; i++)
            digest = kjit_digest_more(digest, it->values.items[i], strlen(it->values.items[i]));
    }
    return digest;
}

uint64_t kjit_space_find(const struct search_space *space, const char *const *values) {
    uint64_t config = 0;
    for (size_t i = 0; i < space->count; i++) {
        size_t digit = values[i] ? find_value(&space->dimensions[i], values[i]) : SIZE_MAX;
        if (digit >= space->dimensions[i].values.count) return NO_CONFIG;
        config += digit * space->dimensions[i].stride;
    }
    return config;
}

static const char *finished(struct arena *arena, struct buffer *text) {
    const char *made;
    return kjit_buffer_finish_text(text, arena, &made) == KJIT_OK ? made : NULL;
}

const char *kjit_config_label(struct arena *arena, const struct search_space *space, uint64_t config) {
    struct buffer text = {0};
    for (size_t i = 0; i < space->count; i++)
        kjit_buffer_format(&text, "%s%s=%s", i ? " " : "", space->dimensions[i].name,
                           value_in(space, config, i));
    return finished(arena, &text);
}

const char *kjit_config_kernel(struct arena *arena, const struct search_space *space, uint64_t config) {
    struct buffer text = {0};
    for (const char *at = space->kernel; *at;) {
        struct bytes word = {at, word_length(at) ? word_length(at) : 1};
        at += word.size;
        for (size_t i = 0; i < space->count; i++)
            if (space->dimensions[i].kind == KJIT_PARAM_TEMPLATE &&
                bytes_are(word, space->dimensions[i].name)) {
                word = kjit_bytes(value_in(space, config, i));
                break;
            }
        kjit_buffer_add(&text, word.data, word.size);
    }
    return finished(arena, &text);
}

static kjit_status copy_list(struct arena *arena, const char *const *list, string_vector *out) {
    for (; list && *list; list++) TRY(kjit_strings_add(arena, out, *list));
    return KJIT_OK;
}

kjit_status kjit_config_desc(struct arena *arena, const struct search_space *space, uint64_t config,
                             const kjit_module_desc *base, kjit_module_desc *out) {
    string_vector options = {0}, templates = {0};
    *out = *base;
    TRY(copy_list(arena, base->options, &options));
    TRY(copy_list(arena, base->instantiate, &templates));
    for (size_t i = 0; i < space->count; i++) {
        const struct dimension *dimension = &space->dimensions[i];
        const char *value = value_in(space, config, i);
        if (dimension->kind == KJIT_PARAM_MACRO)
            TRY(kjit_strings_add(arena, &options,
                                 kjit_arena_format(arena, "-D%s=%s", dimension->name, value)));
        if (dimension->kind == KJIT_PARAM_OPTION) TRY(kjit_strings_add(arena, &options, value));
        if (dimension->kind == KJIT_PARAM_COMPILER) out->compiler = value;
    }
    if (space->kernel && strchr(space->kernel, '<') && !strchr(space->kernel, '('))
        TRY(kjit_strings_add(arena, &templates, kjit_config_kernel(arena, space, config)));
    if (!PUSH(arena, &options, NULL) || !PUSH(arena, &templates, NULL)) return FAIL_NO_MEMORY();
    out->options = options.items;
    out->instantiate = templates.items;
    return KJIT_OK;
}
