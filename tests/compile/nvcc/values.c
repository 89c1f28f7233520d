// nvcc's PTX is linked into an empty module, so that kjit has no part in compiling it.
#include "compile/nvcc/values.h"

const long long *test_values(kjit_module_desc desc, const char **compiler) {
    kjit_module *module;
    kjit_status status = module_load_or_build(test_device(), &desc, &module);
    if (status == KJIT_ERROR_COMPILE) return NULL;
    OK(status);
    long long *device = test_zeros(MOST_VALUES * sizeof *device);
    long long *host = (long long *)test_format("%*s", (int)(MOST_VALUES * sizeof *host), "");
    OK(kjit_launch(module, "k", ONE_THREAD, device));
    OK(kjit_copy(test_device(), host, device, MOST_VALUES));
    if (compiler) *compiler = kjit_image_describe(kjit_module_image(module))->compiler;
    return host;
}

const long long *test_values_from_nvcc(const char *const *options) {
    const char *line = "";
    for (; *options; options++) line = test_format("%s %s", line, *options);
    if (test_shell("%s -arch=compute_90 -ptx %s a.cu 2>nvcc.log", test_nvcc(), line).exit_code) return NULL;
    const long long *values =
        test_values((kjit_module_desc){.code = "extern \"C\" __global__ void k(long long *);",
                                       .link = (kjit_link_input[]){{.path = "a.ptx"}, {0}}},
                    NULL);
    ck_assert_msg(values, "%s", kjit_last_error());
    return values;
}

const struct nvrtc_input *test_nvrtc_input(struct arena *arena, const kjit_module_desc *desc) {
    struct {
        struct compile_request request;
        struct file_table table;
        struct file file;
        struct nvrtc_input input;
    } *it = kjit_arena_alloc(arena, 1, sizeof *it);
    it->request = test_request(desc);
    it->file = (struct file){"a.cu", kjit_bytes(desc->code), .is_users = true};
    OK(kjit_files_begin(&it->table, arena, &it->request));
    OK(kjit_nvrtc_input_make(&(struct source){.table = &it->table, .file = &it->file, .root = ROOT_SOURCE},
                             &it->input));
    return &it->input;
}
