// A kernel changes an array of structs, which travels through pinned memory, half at a time, on a stream.
#include <kjit/kjit.h>

#include <string.h>

enum { COUNT = 64, HALF = COUNT / 2 };

struct record {
    int a, b;
    float c, d;
    char message[16];
};

static const char *source = "struct record { int a, b; float c, d; char message[16]; };\n"
                            "__global__ void answer(record *records, int n) {\n"
                            "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                            "  if (i >= n) return;\n"
                            "  record &r = records[i];\n"
                            "  r.a += r.b;\n"
                            "  r.c *= r.d;\n"
                            "  for (char &c : r.message)\n"
                            "    if (c >= 'a' && c <= 'z') c += 'A' - 'a';\n"
                            "}\n";

int main(void) {
    kjit_device *gpu;
    kjit_module *mod;
    kjit_stream *stream;
    struct record *host, *records;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.name = "messages", .code = source}, &mod));
    KJIT_CHECK(kjit_stream_create(gpu, &stream));
    KJIT_CHECK(kjit_alloc_pinned(gpu, &host, COUNT));
    KJIT_CHECK(kjit_alloc(gpu, &records, COUNT));
    for (int i = 0; i < COUNT; i++) host[i] = (struct record){i, 10, (float)i, 0.5F, "hello, device"};

    for (int at = 0; at < COUNT; at += HALF) {
        KJIT_CHECK(kjit_copy_async(gpu, records + at, host + at, HALF, stream));
        KJIT_CHECK(
            kjit_launch(mod, "answer", KJIT_CONFIG(.threads = {HALF}, .stream = stream), records + at, HALF));
        KJIT_CHECK(kjit_copy_async(gpu, host + at, records + at, HALF, stream));
    }
    KJIT_CHECK(kjit_stream_wait(gpu, stream));

    bool right = true;
    for (int i = 0; i < COUNT; i++)
        right = right && host[i].a == i + 10 && host[i].c == (float)i / 2 &&
                strcmp(host[i].message, "HELLO, DEVICE") == 0;
    kjit_device_close(gpu);
    puts(right ? "right" : "WRONG");
    return !right;
}
