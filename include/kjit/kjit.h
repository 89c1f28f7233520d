/// kjit: compiles CUDA C at run time, caches it, and launches its kernels with checked arguments.
///
/// This header brings in the whole API. What holds for all of it:
///  - Whatever can fail returns a kjit_status, and kjit_last_error() says why.
///  - A handle or pointer that a failed call was to give is NULL.
///  - A device owns what is made through it. `_destroy`, `_unload` and kjit_free only release it sooner.
///  - Any call may be made from any thread, except on a handle that another thread is releasing.
///  - The calling thread's current CUDA context is left as it was found.
///  - In an options struct zero means the default, and the struct need not outlive the call. Functions
///    that end in `_sized` take the struct's size, so that it can grow. Other languages call those.
///  - A macro that reads its arguments' types is a layer over a plain function, declared in the same header.
///    A compound literal has commas, so as a macro's argument it needs parentheses of its own.
#ifndef KJIT_KJIT_H
#define KJIT_KJIT_H

#include <kjit/algorithm.h>
#include <kjit/bindings.h>
#include <kjit/debug.h>
#include <kjit/device.h>
#include <kjit/emulator.h>
#include <kjit/graph.h>
#include <kjit/image.h>
#include <kjit/launch.h>
#include <kjit/layout.h>
#include <kjit/library.h>
#include <kjit/matrix.h>
#include <kjit/memory.h>
#include <kjit/module.h>
#include <kjit/random.h>
#include <kjit/signal.h>
#include <kjit/specialize.h>
#include <kjit/status.h>
#include <kjit/stream.h>
#include <kjit/task.h>
#include <kjit/texture.h>
#include <kjit/tune.h>
#include <kjit/type.h>

#endif
