// A plugin that torch_capture.py calls inside torch.cuda.graph, as an extension built on kjit would be.
#include <kjit/kjit.h>

void add_through_scratch(void *native_stream, float *to, float *scratch, const float *from, int count);

// All of this is inside the capture: it loads, writes a variable, allocates, frees and unloads.
void add_through_scratch(void *native_stream, float *to, float *scratch, const float *from, int count) {
    static kjit_device *gpu;
    const char *code = "__device__ float term;\n"
                       "template <int N> __global__ void add(float *to, const float *from) {\n"
                       "  to[threadIdx.x] = from[threadIdx.x] + N * term; }";
    kjit_module *module;
    kjit_stream *stream;
    float term = 10, *own;
    if (!gpu) KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(kjit_stream_borrow(gpu, native_stream, &stream));
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.code = code}, &module));
    KJIT_CHECK(kjit_global_write(module, "term", &term, 1));
    KJIT_CHECK(kjit_alloc(gpu, &own, (size_t)count));
    const kjit_config config = {.threads = {count}, .stream = stream};
    KJIT_CHECK(kjit_launch(module, "add<1>", &config, scratch, from));
    KJIT_CHECK(kjit_copy_async(gpu, own, scratch, (size_t)count, stream));
    KJIT_CHECK(kjit_launch(module, "add<2>", &config, to, own));
    KJIT_CHECK(kjit_free(gpu, &own));
    kjit_module_unload(module);
    kjit_stream_destroy(stream);
}
