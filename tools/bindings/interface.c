// Learns a module's interface. A debug build gives the kernels' parameters. Each further one answers the
// questions that the last one raised, which go one struct deeper.
#include "device_code.h"
#include "text.h"

#include "base/base.h"

#include <string.h>

// A template can lead through pointers to ever more types.
enum { MAX_DEPTH = 32 };

struct type_survey {
    struct interface *interface;
    struct load_request request;
    struct map by_name; // The records.
    question_vector asked, raised;
    claim_vector claims;
    bool binds_variables;
};

struct answer {
    size_t number;
    uint64_t a, b;
    struct debug_function *function;
};

uint64_t kjit_size_of(const struct type *type) {
    if (type->shape == SHAPE_ARRAY) return type->size * kjit_size_of(type->of);
    return type->record ? type->record->size : type->size;
}

static void add_fields(struct arena *arena, const struct record *record, struct field whole,
                       field_vector *out) {
    for (size_t i = 0; i < record->members.count; i++) {
        struct member *member = &record->members.items[i];
        struct field field = {member, whole.bit + member->bit, whole.member != NULL};
        if (member->name)
            APPEND(arena, out, field);
        else
            add_fields(arena, member->type->record, field, out);
    }
}

field_vector kjit_fields_of(struct arena *arena, const struct record *record) {
    field_vector fields = {0};
    add_fields(arena, record, (struct field){0}, &fields);
    return fields;
}

static kjit_status take_type(struct type_survey *survey, struct debug_info *info, struct answer answer) {
    struct interface *interface = survey->interface;
    const struct type_question *question = &survey->asked.items[answer.number];
    const char *demangled;
    struct bytes function, pointer;
    TRY(kjit_demangle(interface->arena, answer.function->symbol, &demangled));
    kjit_function_split(demangled, &function, &pointer);
    if (!pointer.size)
        return FAIL(KJIT_ERROR_UNSUPPORTED, "the type of %s has too long a name", question->name);
    const char *name = kjit_text(interface->arena, "%.*s", (int)pointer.size - 1, pointer.data);
    if ((question->type->record = kjit_map_get(&survey->by_name, name, strlen(name)))) return KJIT_OK;

    struct record *record = question->type->record = kjit_new(interface->arena, 1, sizeof *record);
    bool unnamed = strchr(name, '{');
    *record = (struct record){.number = interface->records.count,
                              .name = unnamed ? question->name : name,
                              .unnamed = unnamed,
                              .path = question->path,
                              .align = answer.a,
                              .is_signed = answer.b};
    APPEND(interface->arena, &interface->records, record);
    kjit_need_memory(kjit_map_put(interface->arena, &survey->by_name, name, strlen(name), record));
    return kjit_debug_read_record(info, &answer.function->die, record);
}

static kjit_status take_claim(struct type_survey *survey, struct debug_info *info, struct answer answer) {
    (void)info;
    size_t first = answer.number * CLAIMS_IN_ANSWER;
    for (size_t i = 0; i < CLAIMS_IN_ANSWER && first + i < survey->claims.count; i++)
        *survey->claims.items[first + i].answer = answer.a >> i & 1;
    return KJIT_OK;
}

typedef kjit_status (*answer_taker)(struct type_survey *, struct debug_info *, struct answer);

// In the order of the questions, whatever the compiler's is, so that the output repeats.
static kjit_status take_answers(struct type_survey *survey, struct debug_info *info, size_t count,
                                answer_taker take) {
    struct answer *answers = kjit_new(info->arena, count, sizeof *answers);
    for (size_t i = 0; i < info->functions.count; i++) {
        struct answer answer = {.function = &info->functions.items[i]};
        if (strncmp(answer.function->name, ANSWER "<", strlen(ANSWER "<")) != 0) continue;
        char *at = strchr(answer.function->name, '<');
        answer.number = strtoull(at + 1, &at, 10);
        answer.a = strtoull(at + 1, &at, 10);
        answer.b = strtoull(at + 1, &at, 10);
        if (answer.number < count) answers[answer.number] = answer;
    }
    for (size_t i = 0; i < count; i++) {
        if (!answers[i].function) return FAIL(KJIT_ERROR_UNSUPPORTED, "the debug information lacks a type");
        TRY(take(survey, info, answers[i]));
    }
    return KJIT_OK;
}

static kjit_status ask(struct type_survey *survey, const char *code, size_t count, answer_taker take) {
    kjit_image *image;
    survey->request.recipe.assertions = (struct bytes){code, strlen(code)};
    kjit_status status = kjit_obtain(&survey->request, &image);
    if (status != KJIT_OK)
        return FAIL(status, "the source compiles, but its types cannot be inspected: %s", kjit_last_error());
    struct debug_info info = {.arena = survey->interface->arena, .questions = &survey->raised};
    status = kjit_debug_open(&info, image);
    if (status == KJIT_OK) status = take_answers(survey, &info, count, take);
    kjit_debug_close(&info);
    kjit_image_free(image);
    return status;
}

static bool can_be_named(const kjit_kernel_info *kernel) {
    return !kernel->param_count || kernel->param_types[0].kind != KJIT_KIND_RAW;
}

static int compare_kernels(const void *a, const void *b) {
    return strcmp(((const struct bound_kernel *)a)->info->signature,
                  ((const struct bound_kernel *)b)->info->signature);
}

static void list_kernels(struct interface *interface) {
    const kjit_kernel_info *info;
    for (size_t i = 0; (info = kjit_image_kernel(interface->image, i)); i++) {
        if (can_be_named(info))
            APPEND(interface->arena, &interface->kernels, (struct bound_kernel){.info = info});
        else
            fprintf(stderr, "kjit: warning: %s gets no function, since C++ cannot name it\n", info->name);
    }
    struct bound_kernel *kernels = interface->kernels.items;
    if (kernels) qsort(kernels, interface->kernels.count, sizeof *kernels, compare_kernels);
    for (size_t i = 1; kernels && i < interface->kernels.count; i++)
        if (strcmp(kernels[i - 1].info->name, kernels[i].info->name) == 0)
            kernels[i - 1].overloaded = kernels[i].overloaded = true;
}

static kjit_status read_kernels(struct type_survey *survey) {
    struct interface *interface = survey->interface;
    if (!interface->kernels.count) return KJIT_OK;
    struct debug_info info = {.arena = interface->arena, .questions = &survey->raised};
    kjit_status status = kjit_debug_open(&info, interface->image);
    for (size_t i = 0; status == KJIT_OK && i < interface->kernels.count; i++) {
        struct bound_kernel *kernel = &interface->kernels.items[i];
        const char **paths = kjit_new(interface->arena, kernel->info->param_count, sizeof *paths);
        for (size_t j = 0; j < kernel->info->param_count; j++)
            paths[j] = kjit_path_of_parameter(interface, kernel, j);
        status = kjit_debug_read_kernel(&info, kernel, paths);
    }
    kjit_debug_close(&info);
    return status;
}

static int compare_variables(const void *a, const void *b) {
    return strcmp(((const struct bound_variable *)a)->info->name,
                  ((const struct bound_variable *)b)->info->name);
}

static kjit_status read_variables(struct type_survey *survey) {
    struct interface *interface = survey->interface;
    VECTOR(struct bound_variable) all = {0};
    const kjit_global_info *global;
    interface->variables.count = 0;
    for (size_t i = 0; survey->binds_variables && (global = kjit_image_global(interface->image, i)); i++)
        if (global->address_type.kind && !kjit_starts_with(global->name, "__"))
            APPEND(interface->arena, &all, (struct bound_variable){.info = global});
    if (!all.count) return KJIT_OK;
    qsort(all.items, all.count, sizeof *all.items, compare_variables);
    struct debug_info info = {.arena = interface->arena, .questions = &survey->raised};
    kjit_status status = kjit_debug_open(&info, interface->image);
    for (size_t i = 0; status == KJIT_OK && i < all.count; i++) {
        kjit_debug_read_variable(&info, &all.items[i]);
        if (all.items[i].type) APPEND(interface->arena, &interface->variables, all.items[i]);
    }
    kjit_debug_close(&info);
    return status;
}

// Types are asked about in the module's own source, which need not declare the kernels of a linked part.
static kjit_status drop_undeclared(struct type_survey *survey) {
    struct interface *interface = survey->interface, alone = *interface;
    size_t kept = 0;
    for (size_t i = 0; i < interface->kernels.count; i++) {
        struct bound_kernel kernel = interface->kernels.items[i];
        struct type_survey trial = {.interface = &alone, .request = survey->request};
        alone.kernels.items = &kernel, alone.kernels.count = 1;
        TRY(read_kernels(&trial));
        kjit_status status = trial.raised.count
                                 ? ask(&trial, kjit_code_for_questions(&alone, &trial.raised), 0, take_type)
                                 : KJIT_OK;
        if (status == KJIT_OK)
            interface->kernels.items[kept++] = kernel;
        else if (status == KJIT_ERROR_COMPILE)
            fprintf(
                stderr,
                "kjit: warning: %s gets no function; declare it and its types in the module's own source\n",
                kernel.info->name);
        else
            return status;
    }
    interface->kernels.count = kept;
    return KJIT_OK;
}

static kjit_status read_types(struct type_survey *survey) {
    TRY(read_kernels(survey));
    TRY(read_variables(survey));
    for (int depth = 0; survey->raised.count; depth++) {
        if (depth == MAX_DEPTH)
            return FAIL(KJIT_ERROR_UNSUPPORTED, "%s lies more than %d types deep",
                        survey->raised.items[0].name, MAX_DEPTH);
        survey->asked = survey->raised;
        survey->raised = (question_vector){0};
        TRY(ask(survey, kjit_code_for_questions(survey->interface, &survey->asked), survey->asked.count,
                take_type));
    }
    return KJIT_OK;
}

// An empty member with [[no_unique_address]] may lie on top of others, which C cannot express.
static void drop_overlaid(struct record *record) {
    struct member *members = record->members.items;
    size_t kept = 0;
    for (size_t i = 0; i < record->members.count; i++) {
        const struct record *type = members[i].type->record;
        bool overlaid = false;
        for (size_t j = 0;
             type && type->kind == RECORD_STRUCT && !type->members.count && j < record->members.count; j++)
            overlaid |= (j < kept || j > i) &&
                        members[i].bit - members[j].bit < 8 * kjit_size_of(members[j].type) &&
                        !members[j].width;
        if (!overlaid || record->kind == RECORD_UNION) members[kept++] = members[i];
    }
    record->members.count = kept;
}

static bool may_be_bits(const struct member *member) {
    const struct type *type = member->type;
    return !member->width &&
           (type->shape == SHAPE_NUMBER || (type->record && type->record->kind == RECORD_ENUM));
}

// DWARF shows a bit-field that is as wide as its type as a plain member. True if the record had one.
static bool find_whole_bits(struct arena *arena, const struct record *record) {
    field_vector fields = kjit_fields_of(arena, record);
    bool found = false;
    for (size_t i = 0; i < fields.count; i++) {
        struct member *member = fields.items[i].member;
        if (!may_be_bits(member) || !member->is_public || member->has_address) continue;
        member->width = 8 * kjit_size_of(member->type);
        found = true;
    }
    return found;
}

static void make_claims(struct type_survey *survey, struct record *record) {
    struct arena *arena = survey->interface->arena;
    if (record->cuda_header || record->kind == RECORD_ENUM || record->kind == RECORD_INCOMPLETE) return;
    if (record->provider == BY_USER && record->kind == RECORD_STRUCT && is_global(record))
        APPEND(arena, &survey->claims, (struct layout_claim){record, NULL, CLAIM_TAGGED, &record->tagged});
    field_vector fields = kjit_fields_of(arena, record);
    for (size_t i = 0; i < fields.count; i++) {
        struct member *member = fields.items[i].member;
        if (member->hidden) continue;
        if (record->provider == BY_USER || may_be_bits(member))
            APPEND(arena, &survey->claims,
                   (struct layout_claim){record, member, CLAIM_PUBLIC, &member->is_public});
        if (may_be_bits(member))
            APPEND(arena, &survey->claims,
                   (struct layout_claim){record, member, CLAIM_ADDRESS, &member->has_address});
        if (member->width && member->width <= 64 && !member->inherited && !fields.items[i].nested)
            APPEND(arena, &survey->claims,
                   (struct layout_claim){record, member, CLAIM_BITS, &member->bits_known});
    }
    // A new member could hide in padding, and move nothing.
    if (record->kind == RECORD_STRUCT && kjit_has_padding(arena, record))
        APPEND(arena, &survey->claims, (struct layout_claim){record, NULL, CLAIM_FULL, &record->full});
}

static kjit_status settle_claims(struct type_survey *survey) {
    const struct interface *interface = survey->interface;
    survey->claims = (claim_vector){0};
    for (size_t i = 0; i < interface->records.count; i++) make_claims(survey, interface->records.items[i]);
    if (!survey->claims.count) return KJIT_OK;
    size_t answers = (survey->claims.count - 1) / CLAIMS_IN_ANSWER + 1;
    TRY(ask(survey, kjit_code_for_claims(interface, &survey->claims), answers, take_claim));
    bool again = false;
    for (size_t i = 0; i < interface->records.count; i++)
        again |= find_whole_bits(interface->arena, interface->records.items[i]);
    return again ? settle_claims(survey) : KJIT_OK;
}

static kjit_status learn(const struct load_request *request, const struct style *style, bool binds_variables,
                         struct interface *out) {
    struct type_survey survey = {.interface = out, .request = *request, .binds_variables = binds_variables};
    list_kernels(out);
    kjit_status status = read_types(&survey);
    if (status == KJIT_ERROR_COMPILE && !out->records.count) {
        out->select_by_signature = true;
        if (request->recipe.link.count) TRY(drop_undeclared(&survey));
        status = read_types(&survey);
    }
    TRY(status);
    for (size_t i = 0; i < out->records.count; i++) drop_overlaid(out->records.items[i]);
    TRY(kjit_interface_share(out, style));
    TRY(settle_claims(&survey));
    TRY(kjit_interface_pin(out, request));
    kjit_interface_name(out, style);
    return KJIT_OK;
}

kjit_status kjit_interface_learn(struct arena *arena, const struct load_request *request,
                                 const struct style *style, struct interface *out) {
    *out = (struct interface){.arena = arena};
    TRY(kjit_obtain(request, &out->image));
    kjit_status status = learn(request, style, true, out);
    if (status == KJIT_OK || !out->variables.count) return status;
    // A variable that the host never touches should not cost the kernels their bindings.
    const char *cause = kjit_text(arena, "%s", kjit_last_error());
    *out = (struct interface){.arena = arena, .image = out->image};
    TRY(learn(request, style, false, out));
    fprintf(stderr, "kjit: warning: the variables get no functions: %s\n", cause);
    return KJIT_OK;
}
