// How every check is launched. Both the host and the kernels read this.
#ifndef KJIT_TESTS_SHAPE_H
#define KJIT_TESTS_SHAPE_H

enum { WARP = 32, BLOCK = 128, BLOCKS = 3, THREADS = BLOCK * BLOCKS, DYNAMIC_BYTES = BLOCK * 8 };

#endif
