// Writes a module's header.
#ifndef KJIT_TOOLS_BINDINGS_HEADER_TEXT_H
#define KJIT_TOOLS_BINDINGS_HEADER_TEXT_H

#include "interface.h"

// `desc` has the options and instantiations that a load is to repeat. With `embedded`, the program is linked
// with the module's images.
const char *kjit_header_text(const struct interface *interface, const struct style *style,
                             const kjit_module_desc *desc, bool embedded);

// The part of it that declares and checks the types.
void kjit_write_types(const struct interface *interface, struct buffer *out);

#endif
