// Both sides are of one build, so this format can change freely.
#include "compile/remote/remote.h"

#include "image/sections.h"

void kjit_code_request(struct codec *codec, struct request_message *message) {
    struct compile_request *request = &message->request;
    CODE_NUMBER(codec, request->arch.major, 4);
    CODE_NUMBER(codec, request->arch.minor, 4);
    CODE_NUMBER(codec, request->arch.suffix, 1);
    CODE_NUMBER(codec, request->arch.ptx_only, 1);
    CODE_NUMBER(codec, request->is_for_device, 1);
    CODE_NUMBER(codec, request->log, 1);
    kjit_code_string(codec, &request->intermediates.cache.path);
    CODE_NUMBER(codec, request->intermediates.cache.is_default, 1);
    CODE_NUMBER(codec, request->intermediates.max_bytes, 8);
    kjit_code_bytes(codec, &message->headers_from);
    kjit_code_strings(codec, &message->recipe.roots);
    CODE_NUMBER(codec, message->recipe.nvcc_options, 1);
    kjit_code_strings(codec, &message->recipe.host_options);
    kjit_code_optional_string(codec, &message->recipe.host_compiler);
    kjit_code_recipe_key(codec, &message->recipe);
}

void kjit_code_answer(struct codec *codec, struct answer_message *message) {
    CODE_NUMBER(codec, message->status, 1);
    kjit_code_bytes(codec, &message->body);
}
