// Assembles PTX that kjit has edited. The PTX is the source of a recipe of its own, so the cubin is cached.
#include "module/load/obtain.h"

#include "base/log.h"
#include "base/text.h"

kjit_status kjit_assemble_image(const struct load_request *request, bool needs_compiler, kjit_image *image) {
    struct arena *arena = &image->arena;
    struct load_request assembling = *request;
    struct recipe *recipe = &assembling.recipe;
    kjit_image *assembled;
    *recipe = (struct recipe){request->recipe.name, request->recipe.file_name, .source = image->ptx};
    assembling.headers_from = NULL;
    if (assembling.log == KJIT_LOG_INFO) assembling.log = KJIT_LOG_WARNING;
    TRY(kjit_strings_add(arena, &recipe->roots, ""));
    TRY(kjit_strings_add(arena, &recipe->options, OPTION_ASSEMBLE));
    for (size_t i = 0; i < request->recipe.options.count; i++)
        if (kjit_is_among(kjit_bytes(request->recipe.options.items[i]),
                          OPTION_PTXAS "* --maxrregcount=* --fmad=*"))
            TRY(kjit_strings_add(arena, &recipe->options, request->recipe.options.items[i]));
    kjit_status status = kjit_obtain(&assembling, &assembled);
    if (status == KJIT_ERROR_CANCELLED || status == KJIT_ERROR_OUT_OF_MEMORY || status == KJIT_ERROR_TIMEOUT)
        return status;
    if (needs_compiler && (status == KJIT_ERROR_NOT_FOUND || status == KJIT_ERROR_UNAVAILABLE)) return status;
    if (status != KJIT_OK) {
        kjit_log(request->log, KJIT_LOG_DEBUG, "leaving the PTX to the driver: %s", kjit_last_error());
        return KJIT_OK;
    }
    image->arch = assembled->arch;
    status = kjit_arena_keep(arena, assembled->cubin, &image->cubin);
    kjit_image_free(assembled);
    return status;
}
