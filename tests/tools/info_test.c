// kjit info.
#include "tools/command.h"

TEST(shows_devices_toolkit_and_caches) {
    test_write("k.cu", SCALE);
    EXITS(0, "kjit build k.cu --arch compute_80 && cp -r cache shipped");
    setenv("KJIT_CACHE_PATH", "shipped", 1);
    setenv("KJIT_CACHE_MAX_SIZE", "3M", 1);
    const char *text = EXITS(0, THREE_GPUS "kjit info").out;
    CONTAINS(text, "gpu 1      Test GPU B, sm_86, 32 multiprocessors, 2.0 GiB, driver for CUDA 12.8\n");
    CONTAINS(text, "\nemulator   sm_90");
    CONTAINS(text, "\ntoolkit    NVRTC 1");
    CONTAINS(text, test_format("\ncache      %s: 1 entry, ", getenv("KJIT_CACHE_DIR")));
    CONTAINS(text, " of 3.0 MiB\n");
    CONTAINS(text, "/shipped: 1 entry");
    CONTAINS(text, "\nvariable   KJIT_CACHE_PATH=shipped\n");
    LACKS(text, "NVIDIA driver");
    const char *json = EXITS(0, THREE_GPUS "kjit info --json").out;
    JSON_IS(json, "devices/2/arch", "sm_80");
    JSON_IS(json, "devices/3/kind", "emulator");
    JSON_IS(json, "cache/max_bytes", "3145728");
    JSON_IS(json, "cache/usable", "true");
    JSON_IS(json, "shipped/0/entries", "1");
    CONTAINS(command_json(json, "toolkit/compiler"), "libnvrtc");
}

static const struct {
    const char *setting, *message;
} lacks[] = {
    {"CUDA_VISIBLE_DEVICES=", "KJIT_DEVICE=emulator"},
    {"KJIT_CUDA_HOME=nowhere", "nowhere"},
    {"KJIT_DEVICE=best", "KJIT_DEVICE is"},
    {"KJIT_EMULATOR_ARCH=new", "KJIT_EMULATOR_ARCH is"},
    {"KJIT_LOG=loud", "KJIT_LOG"},
    {"KJIT_CACHE_MAX_SIZE=big", "KJIT_CACHE_MAX_SIZE is"},
    {"KJIT_CACHE_PATH=shiped", "shiped, in KJIT_CACHE_PATH, holds no module"},
    {"KJIT_CACHE_DIR=/dev/null/cache", "Not a directory"},
    {"-u HOME -u KJIT_CACHE_DIR", "HOME is not set"},
};

TEST_EACH(says_what_is_missing, lacks) {
    // With no GPU in sight this takes no time where there is one.
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    CONTAINS(EXITS(0, "env %s kjit info | grep ^missing", lacks[_i].setting).out, lacks[_i].message);
    CONTAINS(command_json(EXITS(0, "env %s kjit info --json", lacks[_i].setting).out, "missing"),
             lacks[_i].message);
    PRINTS("", "ls -A");
}
