// The kernels that the tuner itself runs.
#ifndef KJIT_TUNE_HELPER_H
#define KJIT_TUNE_HELPER_H

#include <kjit/module.h>

// Describes one of them. It keeps every setting of the caller's, and drops what describes the caller's code.
static inline kjit_module_desc kjit_helper_desc(const kjit_module_desc *settings, const char *name,
                                                const char *code) {
    kjit_module_desc desc = *settings;
    desc.name = name;
    desc.code = code;
    desc.compiler = "nvrtc";
    desc.more_options = "";
    desc.path = desc.arch = desc.assertions = NULL;
    desc.options = desc.instantiate = NULL;
    desc.headers = NULL;
    desc.link = NULL;
    return desc;
}

#endif
