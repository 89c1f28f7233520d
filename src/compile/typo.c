// Tells when nvcc is sure to refuse what NVRTC has refused, so that a typo costs no run of it. The two have
// one front end, and the scan has found that they read the user's text alike. What nvcc has besides is the
// host's headers, and GNU's additions to the language. So the first error has to be about a name that those
// headers lack, or about a missing ; or ), in a source that uses none of the additions. In any doubt, nvcc
// decides.
#include "compile/build.h"

// Reserved words that mean the same to both. Any other may be GNU's, or may steer a header.
#define SHARED_WORDS                                                                                         \
    "__global__ __device__ __host__ __shared__ __constant__ __restrict__ __forceinline__ __launch_bounds__ " \
    "__grid_constant__ __CUDA_ARCH__ __sync* __threadfence* __*_sync __ldg __popc* __clz* __half* "          \
    "__nv_bfloat* "                                                                                          \
    "__float2* __int2* __float_as_* __int_as_* __expf __logf __powf __sinf __cosf __fdividef __saturatef "   \
    "__*_rn"

static bool is_doubtful(const struct word *word) {
    const char *text = word->text.data;
    if (word->text.size > 1 && text[0] == '_' && text[1] >= 'A' && text[1] <= '_')
        return word->uses & WORD_DEFINED || !kjit_is_among(word->text, SHARED_WORDS);
    return bytes_are(word->text, "typeof") ||
           (word->uses & WORD_DEFINED && kjit_is_among(word->text, "CU* NV* CCCL* LIBCU* THRUST*"));
}

// X in `identifier "X" is undefined` and in `class "S" has no member "X"`. Empty for another message.
static struct bytes unknown_name(struct bytes message) {
    static const char ENDING[] = "\" is undefined";
    const char *end = message.data + message.size;
    if (kjit_is_among(message, "identifier*undefined") && kjit_bytes_have(message, ENDING))
        end -= strlen(ENDING);
    else if (kjit_bytes_have(message, "\" has no member \""))
        end--;
    const char *start = end;
    while (start > message.data && kjit_in_word(start[-1])) start--;
    return (struct bytes){start, start > message.data && start[-1] == '"' ? (size_t)(end - start) : 0};
}

static bool has_label(struct bytes text, struct bytes word) {
    for (const char *at = text.data; (at = kjit_find_word(text, at, word)); at++)
        if (at[word.size + strspn(at + word.size, " \t\n")] == ':') return true;
    return false;
}

// GNU lets `{x: 1}` name a member, and the toolkit has names that only some options declare.
static bool nvcc_may_know(const struct includes *includes, struct bytes host_text, struct bytes name) {
    for (size_t i = 0; i < includes->files.count; i++)
        if (includes->files.items[i]->is_users && has_label(includes->files.items[i]->text, name))
            return true;
    return kjit_is_among(name, "_* cuda* CU*") || kjit_find_word(host_text, host_text.data, name);
}

// A macro that only nvcc has may stand for the missing sign, or for nothing.
static bool uses_host_macro(const struct words *words, struct bytes host_text) {
    for (const char *at = host_text.data; (at = strstr(at, "\n#define "));) {
        at += strlen("\n#define ");
        struct bytes name = {at, strcspn(at, "( \n")};
        if (kjit_word(words, name) && !kjit_is_among(name, SHARED_WORDS " NULL assert INFINITY M_*"))
            return true;
    }
    return false;
}

// Whether `name` is one of the user's files, and none of them has text for one compiler alone.
static bool is_shared_text(const struct includes *includes, struct bytes name) {
    bool is_users = false;
    for (size_t i = 0; i < includes->files.count; i++) {
        const struct file *file = includes->files.items[i];
        if (file->is_users && kjit_bytes_have(file->scan.text, "__CUDACC_RTC")) return false;
        is_users |= file->is_users && bytes_are(name, file->name);
    }
    return is_users;
}

kjit_status kjit_is_typo(const struct nvrtc_input *input, const diagnostics *log, bool *is_typo) {
    const struct includes *includes = &input->includes;
    const struct compile_request *request = includes->table->request;
    const struct diagnostic *first = kjit_first_error(log);
    // In a template, GNU is lenient about `typename`.
    bool lacks_sign =
        (bytes_are(first->message, "expected a \";\"") || bytes_are(first->message, "expected a \")\"")) &&
        !kjit_bytes_have(first->text, "detected during");
    *is_typo = false;
    if ((!lacks_sign && !unknown_name(first->message).size) || !is_shared_text(includes, first->file))
        return KJIT_OK;
    for (size_t i = 0; i < input->words.all.count; i++)
        if (is_doubtful(input->words.all.items[i])) return KJIT_OK;

    struct nvcc nvcc;
    struct bytes host_text = {0};
    kjit_status status =
        kjit_nvcc_find(includes->table->arena, request->toolkit, request->recipe->host_compiler, &nvcc);
    if (status == KJIT_OK) status = kjit_host_text(includes, &nvcc, &host_text);
    if (!host_text.size) return status == KJIT_ERROR_OUT_OF_MEMORY ? status : KJIT_OK;
    // A later unknown name may be the cause of the first error, as a function is of its arguments'.
    for (const struct diagnostic *error = first; error < log->items + log->count; error++) {
        struct bytes name = unknown_name(error->message);
        if (name.size && !error->of_probe && nvcc_may_know(includes, host_text, name)) return KJIT_OK;
    }
    *is_typo = !uses_host_macro(&input->words, host_text);
    return KJIT_OK;
}
