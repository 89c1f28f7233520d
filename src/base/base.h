// The utilities that any program could use, in one include for the command. The library's own files name
// the ones that they need.
#ifndef KJIT_BASE_BASE_H
#define KJIT_BASE_BASE_H

#include "base/buffer.h"
#include "base/cxx/demangle.h"
#include "base/cxx/lexer.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/os/file.h"
#include "base/os/waiting.h"
#include "base/settings.h"
#include "base/text.h"

#endif
