// Finds the heap that kernels' malloc takes from, of which the driver says nothing. It is one run of
// addresses, so a kernel of kjit's allocates a byte, and the heap lies within its own size of that.
#include "base/text.h"
#include "device/cuda/gpu.h"

static const char PROBE[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                            ".extern .func (.param .b64 block) malloc(.param .b64 size);\n"
                            ".extern .func free(.param .b64 block);\n"
                            ".visible .global .b64 found;\n"
                            ".visible .entry probe() {\n"
                            "  .reg .b64 address;\n"
                            "  .param .b64 size, block, unwanted;\n"
                            "  st.param.b64 [size], 1;\n"
                            "  call (block), malloc, (size);\n"
                            "  ld.param.b64 address, [block];\n"
                            "  st.global.b64 [found], address;\n"
                            "  st.param.b64 [unwanted], address;\n"
                            "  call free, (unwanted);\n"
                            "  ret;\n"
                            "}\n";

// The probe would make a heap where there is none, and so fix its size.
static atomic_bool may_have_heap;

void kjit_gpu_note_code(const kjit_image *image) {
    if (!may_have_heap && kjit_bytes_have(image->cubin.size ? image->cubin : image->ptx, "malloc"))
        may_have_heap = true;
}

static kjit_status run_probe(struct gpu *gpu, void *module, uintptr_t *address) {
    void *stream, *function, *found;
    TRY(kjit_gpu_side_stream(gpu, &stream));
    TRY(DRIVER(cuModuleGetFunction, &function, module, "probe"));
    TRY(DRIVER(cuModuleGetGlobal, &found, NULL, module, "found"));
    TRY(DRIVER(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    TRY(DRIVER(cuMemcpyAsync, address, found, sizeof *address, stream));
    return DRIVER(cuStreamSynchronize, stream);
}

static kjit_status find_heap(struct gpu *gpu, size_t *size) {
    void *module;
    uintptr_t address = 0;
    TRY(DRIVER(cuCtxGetLimit, size, LIMIT_HEAP));
    if (gpu->in_heap) return KJIT_OK;
    TRY(DRIVER(cuModuleLoadDataEx, &module, PROBE, 0, NULL, NULL));
    kjit_status status = run_probe(gpu, module, &address);
    kjit_driver.cuModuleUnload(module);
    if (status == KJIT_OK) gpu->in_heap = address;
    return status;
}

static kjit_status find_heap_in_context(struct gpu *gpu, size_t *size) {
    RETURN_IN_CONTEXT(gpu, find_heap(gpu, size));
}

bool kjit_cuda_is_in_heap(void *self, const void *address) {
    struct gpu *gpu = self;
    size_t size;
    if (!may_have_heap || find_heap_in_context(gpu, &size) != KJIT_OK || !gpu->in_heap) return false;
    size += size / 8 + (8 << 20); // The driver rounds it up, and adds its bookkeeping.
    return (uintptr_t)address - gpu->in_heap < size || gpu->in_heap - (uintptr_t)address < size;
}
