// The options of NVRTC and nvcc, and what becomes of each.
#ifndef KJIT_COMPILE_OPTIONS_FLAGS_H
#define KJIT_COMPILE_OPTIONS_FLAGS_H

enum flag_form {
    FORM_BARE,     // -G
    FORM_VALUE,    // -std c++17 or -std=c++17
    FORM_JOINED,   // The same, or -Ifolder.
    FORM_BOOLEAN,  // A value that is true or false.
    FORM_OPTIONAL, // Bare, or with = and a value.
};

enum flag_action {
    FLAG_PASS,    // NVRTC takes it by its first name.
    FLAG_REPLACE, // NVRTC takes `text` in its place, followed by any value.
    FLAG_DROP,    // It concerns the host.
    FLAG_OUTPUT,  // It asks nvcc for a kind of file. NVRTC takes any `text` in its place.
    FLAG_REFUSE,  // `text` says why.
    FLAG_DEFINE,
    FLAG_UNDEFINE,
    FLAG_INCLUDE_DIR,
    FLAG_SYSTEM_DIR,
    FLAG_PRE_INCLUDE,
    FLAG_ARCH,
    FLAG_TARGETS,
    FLAG_STANDARD,
    FLAG_HOST_COMPILER,
    FLAG_ANY_HOST,
    FLAG_HOST_OPTIONS,
    FLAG_FRONT_END,
    FLAG_WARNINGS_AS_ERRORS,
    FLAG_DEFAULT_STREAM,
    FLAG_RELAXED_CONSTEXPR,
    FLAG_ASSEMBLER,
};

struct flag {
    const char *names; // Joined by spaces, with no dashes. Each is taken after one dash or two.
    enum flag_form form;
    enum flag_action action;
    const char *text;
};

// Finds the option that `argument` starts with, or NULL. `*value` gets the value in the same string, or NULL.
const struct flag *kjit_flag_find(const char *argument, const char **value);

#endif
