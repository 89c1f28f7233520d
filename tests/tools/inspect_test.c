// kjit inspect.
#include "base/text.h"
#include "tools/command.h"

static const char CODE[] =
    "#include <vector_types.h>\n#include \"tile.h\"\n"
    "__constant__ float weights[5];\n"
    "namespace img { template <class T> __global__ void blur(const T *in, T *out, int n) {\n"
    "  __shared__ T tile[TILE];\n"
    "  tile[threadIdx.x] = in[n] * weights[n]; __syncthreads(); out[threadIdx.x] = tile[n];\n"
    "} }\n";

#define OPTIONS " -I inc -include first.h -DW=2 --instantiate 'img::blur<float>' "

static void write_files(void) {
    test_write("blur.cu", CODE);
    test_write("first.h", "#define FIRST 64\n");
    test_write("inc/tile.h", "#define TILE (FIRST * W)\n");
}

TEST(shows_a_source_and_its_saved_module_alike) {
    write_files();
    const char *home = getenv("HOME"), *text = EXITS(0, "kjit inspect blur.cu --arch sm_80" OPTIONS).out;
    CONTAINS(text, "module    blur for sm_80, from blur.cu\n");
    CONTAINS(text, "kernel    img::blur<float>(const float *, float *, int)\n");
    CONTAINS(text, " registers, 512 bytes of shared memory, 0 of local memory\n");
    CONTAINS(text, "global    weights, 20 bytes\n");
    CONTAINS(text, test_format("header    %s/inc/tile.h\n", home));
    CONTAINS(text, test_format("option    --include-path=%s/inc\n", home));
    CONTAINS(text, test_format("option    --pre-include=%s/first.h\n", home));
    CONTAINS(EXITS(0, "kjit build blur.cu --arch sm_80 --with-source -o saved" OPTIONS).out, "cached");
    CONTAINS(EXITS(1, "kjit build blur.cu --arch sm_80 -o bare" OPTIONS " && kjit inspect bare --source").err,
             "--with-source");
    EXITS(0, "rm -r blur.cu inc first.h cache");
    const char *saved = EXITS(0, "KJIT_CUDA_HOME=nowhere kjit inspect saved").out;
    SAME_BYTES(saved, text, (size_t)(strstr(text, "option ") - text));
    CONTAINS(saved, "/tile.h\n");
    LACKS(saved, home);
    struct arena arena = {0};
    OK(kjit_replace(&arena, &text, test_format("%s/inc", home), "/stored/1"));
    OK(kjit_replace(&arena, &text, home, "/stored/2"));
    ck_assert_str_eq(saved, text);
    kjit_arena_free(&arena);
    PRINTS(CODE, "kjit inspect saved --source");

    const char *json = EXITS(0, "kjit inspect saved --json --ptx").out;
    JSON_IS(json, "kernels/0/name", "img::blur<float>");
    JSON_IS(json, "kernels/0/parameters", "[\"const float *\",\"float *\",\"int\"]");
    JSON_IS(json, "kernels/0/shared_bytes", "512");
    ck_assert_int_gt(strtol(command_json(json, "kernels/0/registers"), NULL, 10), 0);
    JSON_IS(json, "globals/0/bytes", "20");
    CONTAINS(command_json(json, "toolkit_headers"), "\"vector_types.h\"");
    CONTAINS(command_json(json, "ptx"), test_format(".entry %s(", command_json(json, "kernels/0/symbol")));
    PRINTS(command_json(json, "ptx"), "kjit inspect saved --ptx");
    CONTAINS(EXITS(1, "head -c 500 saved >cut.kjit; kjit inspect cut.kjit").err, "damaged");
}

TEST(ptx_alone_has_no_figures) {
    test_write("k.cu", SCALE);
    LACKS(EXITS(0, "kjit inspect k.cu -arch=compute_80").out, "registers");
    JSON_IS(EXITS(0, "kjit inspect k.cu --arch compute_80 --json").out, "kernels/0/registers", "null");
}

TEST(takes_the_devices_architecture_and_reports_errors) {
    test_write("k.cu", SCALE);
    CONTAINS(EXITS(0, THREE_GPUS "kjit inspect k.cu --ptx").out, ".target sm_80");
    CONTAINS(EXITS(1, "kjit inspect k.cu --arch sm_80 -Dby=").err, "k.cu:3");
    CONTAINS(EXITS(1, "kjit inspect absent.cu --arch sm_80").err, "absent.cu: No such file");
}

TEST(writes_the_cubin) {
    test_write("k.cu", SCALE);
    const char *size = command_json(EXITS(0, "kjit inspect k.cu --arch sm_80 --json").out, "cubin_bytes");
    PRINTS(test_format("ELF%s\n", size),
           "kjit inspect k.cu --arch sm_80 --cubin >c; head -c 4 c | tail -c 3; wc -c <c");
    CONTAINS(EXITS(1, "kjit inspect k.cu --arch compute_80 --cubin").err, "has only PTX");
    CONTAINS(EXITS(2, "kjit inspect k.cu --sass --json").err, "go without");
}

// A stand-in is found only where the toolkit has no disassembler. Either one names the kernel.
TEST(disassembles_with_nvdisasm) {
    test_write("k.cu", SCALE);
    test_write("bin/nvdisasm",
               "#!/bin/sh\nfor last; do :; done; grep -ao '[.]text[.][A-Za-z0-9_]*' \"$last\"\n");
    const char *out =
        EXITS(0, "chmod +x bin/nvdisasm; PATH=$PWD/bin:$PATH kjit inspect k.cu --arch sm_80 --sass").out;
    CONTAINS(out, ".text.");
    CONTAINS(out, "scale");
}
