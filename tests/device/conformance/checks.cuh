// A check is a kernel that takes one random word for each thread, and writes one word for each.
#pragma once

#include "shape.h"

using In = const unsigned *;
using Out = unsigned *;

#define THREAD ((int)threadIdx.x)
#define LANE (THREAD % WARP)
#define INDEX ((int)blockIdx.x * BLOCK + THREAD)

constexpr unsigned ALL = 0xffffffff;
