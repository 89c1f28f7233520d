// Converts a number to a parameter's type, as a C call would, but refuses what C would mangle.
#ifndef KJIT_LAUNCH_NUMBER_H
#define KJIT_LAUNCH_NUMBER_H

#include <kjit/launch.h>

// Room for any number that a kernel takes.
struct number {
    _Alignas(16) unsigned char bytes[16];
};

enum conversion { CONVERTED, NOT_CONVERTIBLE, OUT_OF_RANGE };

enum conversion kjit_number_convert(const kjit_arg *arg, kjit_type to, struct number *out);

struct number_spelling {
    char text[48];
};

// For an argument that was OUT_OF_RANGE.
struct number_spelling kjit_number_spell(const kjit_arg *arg);

#endif
