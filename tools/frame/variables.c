// One line of help for each. A test checks that no variable is missing.
#include "frame/variables.h"

const struct environment_variable kjit_variables[] = {
    {"KJIT_DEVICE", "The default device: a GPU's number, emulator, or auto for a GPU if there is one"},
    {"KJIT_CUDA_HOME", "The CUDA toolkit to compile with (default: the first of the usual places)"},
    {"KJIT_COMPILER", "The compiler: nvrtc, nvcc, or auto for NVRTC where it reads the source as nvcc would"},
    {"KJIT_CACHE_DIR", "The cache folder (default: $XDG_CACHE_HOME/kjit, or else ~/.cache/kjit)"},
    {"KJIT_CACHE_MAX_SIZE", "The cap on the cache folder, such as 500M (default: 1G)"},
    {"KJIT_CACHE_PATH", "Read-only caches to search, joined by colons. kjit build does not search them"},
    {"KJIT_NO_CACHE", "1 turns the caches off. kjit build stores all the same, unless it has --output"},
    {"KJIT_NO_COMPILE", "1 makes a miss an error. kjit build compiles all the same"},
    {"KJIT_JOBS", "How many compiles may run at once (default: one for each core that the process may use)"},
    {"KJIT_COMPILE_TIMEOUT", "The seconds that a compile may take, or 0 for no limit (default: 600)"},
    {"KJIT_INTERMEDIATES_MAX_SIZE",
     "The cap on precompiled headers and compiled parts in the cache folder (default: 1G)"},
    {"KJIT_LOG", "How much is logged: off, warning, info or debug (default: warning)"},
    {"KJIT_SPECIALIZE", "1 compiles in the values that a kernel keeps being launched with"},
    {"KJIT_OPTIONS", "More compiler options for each module that is built from source, joined by spaces"},
    {"KJIT_CHECK_BOUNDS", "1 checks each access of each kernel. kjit test does that on a GPU unless it is 0"},
    {"KJIT_PROFILE", "1 prints the time of each kernel, copy, build and load, at the close or the exit"},
    {"KJIT_EMULATOR_ARCH", "The architecture that the emulator presents (default: sm_90)"},
    {"KJIT_EMULATOR_STEPS",
     "The instructions that one warp may run on the emulator before it counts as hung"},
    {"KJIT_EMULATOR_FLAGS",
     "Any of no-races, no-waits, no-unwritten, no-barriers, strict and profile, joined by commas"},
    {"KJIT_EMULATOR_WAIVERS", "A file of findings that the emulator is not to report"},
    {0},
};
