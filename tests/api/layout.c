// What compiled programs rely on: where each member is, and what each constant is.
// It is as it was for 0.1.0. Change it only with an upgrade step in CHANGELOG.md.
#include <kjit/complex.h>
#include <kjit/kjit.h>

#define MEMBER(type, member, offset, size) \
    _Static_assert(offsetof(type, member) == (offset) && sizeof(((type *)0)->member) == (size), #member)
#define VALUE(name, value) _Static_assert((name) == (value), #name)

// For a struct that travels by value or in an array, and so cannot grow.
#define FIXED_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type)

MEMBER(kjit_embedded_image, arch, 0, 8);
MEMBER(kjit_embedded_image, data, 8, 8);
MEMBER(kjit_embedded_image, size, 16, 8);
FIXED_SIZE(kjit_embedded_image, 24);

MEMBER(kjit_bindings, name, 0, 8);
MEMBER(kjit_bindings, options, 8, 8);
MEMBER(kjit_bindings, instantiate, 16, 8);
MEMBER(kjit_bindings, assertions, 24, 8);
MEMBER(kjit_bindings, images, 32, 8);

MEMBER(kjit_complex, re, 0, 4);
MEMBER(kjit_complex, im, 4, 4);
FIXED_SIZE(kjit_complex, 8);

MEMBER(kjit_device_desc, kind, 0, 4);
MEMBER(kjit_device_desc, ordinal, 4, 4);
MEMBER(kjit_device_desc, context, 8, 8);
MEMBER(kjit_device_desc, emulator_arch, 16, 8);
MEMBER(kjit_device_desc, emulator_steps, 24, 8);
MEMBER(kjit_device_desc, log, 32, 4);
MEMBER(kjit_device_desc, reserved, 36, 4);

MEMBER(kjit_device_info, kind, 0, 4);
MEMBER(kjit_device_info, ordinal, 4, 4);
MEMBER(kjit_device_info, name, 8, 256);
MEMBER(kjit_device_info, arch, 264, 16);
MEMBER(kjit_device_info, major, 280, 4);
MEMBER(kjit_device_info, minor, 284, 4);
MEMBER(kjit_device_info, driver_version, 288, 4);
MEMBER(kjit_device_info, multiprocessors, 292, 4);
MEMBER(kjit_device_info, warp_size, 296, 4);
MEMBER(kjit_device_info, max_block_threads, 300, 4);
MEMBER(kjit_device_info, max_block, 304, 24);
MEMBER(kjit_device_info, max_grid, 328, 24);
MEMBER(kjit_device_info, max_shared_bytes, 352, 8);
MEMBER(kjit_device_info, memory_bytes, 360, 8);

MEMBER(kjit_header, name, 0, 8);
MEMBER(kjit_header, code, 8, 8);
FIXED_SIZE(kjit_header, 16);

MEMBER(kjit_link_input, name, 0, 8);
MEMBER(kjit_link_input, data, 8, 8);
MEMBER(kjit_link_input, size, 16, 8);
MEMBER(kjit_link_input, path, 24, 8);
FIXED_SIZE(kjit_link_input, 32);

MEMBER(kjit_module_desc, name, 0, 8);
MEMBER(kjit_module_desc, code, 8, 8);
MEMBER(kjit_module_desc, path, 16, 8);
MEMBER(kjit_module_desc, options, 24, 8);
MEMBER(kjit_module_desc, instantiate, 32, 8);
MEMBER(kjit_module_desc, arch, 40, 8);
MEMBER(kjit_module_desc, cache_dir, 48, 8);
MEMBER(kjit_module_desc, headers, 56, 8);
MEMBER(kjit_module_desc, link, 64, 8);
MEMBER(kjit_module_desc, assertions, 72, 8);
MEMBER(kjit_module_desc, cache_path, 80, 8);
MEMBER(kjit_module_desc, cuda_home, 88, 8);
MEMBER(kjit_module_desc, cache_max_bytes, 96, 8);
MEMBER(kjit_module_desc, no_cache, 104, 4);
MEMBER(kjit_module_desc, no_compile, 108, 4);
MEMBER(kjit_module_desc, log, 112, 4);
MEMBER(kjit_module_desc, reserved, 116, 4);

MEMBER(kjit_image_info, name, 0, 8);
MEMBER(kjit_image_info, arch, 8, 8);
MEMBER(kjit_image_info, log, 16, 8);
MEMBER(kjit_image_info, ptx, 24, 8);
MEMBER(kjit_image_info, cubin, 32, 8);
MEMBER(kjit_image_info, cubin_size, 40, 8);
MEMBER(kjit_image_info, kernel_count, 48, 8);
MEMBER(kjit_image_info, global_count, 56, 8);
MEMBER(kjit_image_info, origin, 64, 4);

MEMBER(kjit_kernel_info, name, 0, 8);
MEMBER(kjit_kernel_info, symbol, 8, 8);
MEMBER(kjit_kernel_info, signature, 16, 8);
MEMBER(kjit_kernel_info, param_count, 24, 8);
MEMBER(kjit_kernel_info, param_types, 32, 8);
MEMBER(kjit_kernel_info, param_spellings, 40, 8);
MEMBER(kjit_kernel_info, registers, 48, 4);
MEMBER(kjit_kernel_info, shared_bytes, 52, 4);
MEMBER(kjit_kernel_info, local_bytes, 56, 4);

MEMBER(kjit_global_info, name, 0, 8);
MEMBER(kjit_global_info, symbol, 8, 8);
MEMBER(kjit_global_info, size, 16, 8);

MEMBER(kjit_config, grid, 0, 24);
MEMBER(kjit_config, block, 24, 24);
MEMBER(kjit_config, threads, 48, 24);
MEMBER(kjit_config, shared_bytes, 72, 8);
MEMBER(kjit_config, stream, 80, 8);
MEMBER(kjit_config, cluster, 88, 24);
MEMBER(kjit_config, flags, 112, 8);

MEMBER(kjit_arg, value, 0, 8);
MEMBER(kjit_arg, type, 8, 16);
FIXED_SIZE(kjit_arg, 24);

MEMBER(kjit_matrix_info, rows, 0, 8);
MEMBER(kjit_matrix_info, columns, 8, 8);
MEMBER(kjit_matrix_info, uploads, 16, 8);
MEMBER(kjit_matrix_info, downloads, 24, 8);
MEMBER(kjit_matrix_info, state, 32, 4);

MEMBER(kjit_pointer, address, 0, 8);
MEMBER(kjit_pointer, type, 8, 16);
FIXED_SIZE(kjit_pointer, 24);

MEMBER(kjit_kernel_attributes, info, 0, 8);
MEMBER(kjit_kernel_attributes, native, 8, 8);
MEMBER(kjit_kernel_attributes, max_block_threads, 16, 4);
MEMBER(kjit_kernel_attributes, registers, 20, 4);
MEMBER(kjit_kernel_attributes, local_bytes, 24, 8);
MEMBER(kjit_kernel_attributes, shared_bytes, 32, 8);
MEMBER(kjit_kernel_attributes, max_dynamic_shared_bytes, 40, 8);
MEMBER(kjit_kernel_attributes, constant_bytes, 48, 8);
MEMBER(kjit_kernel_attributes, cluster, 56, 24);

MEMBER(kjit_random_desc, kind, 0, 4);
MEMBER(kjit_random_desc, dimensions, 4, 4);
MEMBER(kjit_random_desc, seed, 8, 8);
MEMBER(kjit_random_desc, offset, 16, 8);
MEMBER(kjit_random_desc, cuda_home, 24, 8);

MEMBER(kjit_type, kind, 0, 1);
MEMBER(kjit_type, pointee_kind, 1, 1);
MEMBER(kjit_type, flags, 2, 2);
MEMBER(kjit_type, size, 4, 4);
MEMBER(kjit_type, pointee_size, 8, 8);
FIXED_SIZE(kjit_type, 16);

VALUE(KJIT_DEVICE_DEFAULT, 0);
VALUE(KJIT_DEVICE_GPU, 1);
VALUE(KJIT_DEVICE_EMULATOR, 2);
VALUE(KJIT_DEVICE_AUTO, 3);

VALUE(KJIT_DEFAULT, 0);
VALUE(KJIT_ON, 1);
VALUE(KJIT_OFF, 2);

VALUE(KJIT_ORIGIN_BUILT, 1);
VALUE(KJIT_ORIGIN_CACHED, 2);
VALUE(KJIT_ORIGIN_SAVED, 3);

VALUE(KJIT_LAUNCH_COOPERATIVE, 1);

VALUE(KJIT_MATRIX_HOST_ONLY, 0);
VALUE(KJIT_MATRIX_IN_STEP, 1);
VALUE(KJIT_MATRIX_HOST_NEWER, 2);
VALUE(KJIT_MATRIX_DEVICE_NEWER, 3);

VALUE(KJIT_READ, 1);
VALUE(KJIT_OVERWRITE, 2);
VALUE(KJIT_MODIFY, 3);

VALUE(KJIT_MEMORY_DEVICE, 0);
VALUE(KJIT_MEMORY_POOLED, 1);
VALUE(KJIT_MEMORY_PINNED, 2);

VALUE(KJIT_RANDOM_XORWOW, 0);
VALUE(KJIT_RANDOM_MRG32K3A, 1);
VALUE(KJIT_RANDOM_MTGP32, 2);
VALUE(KJIT_RANDOM_MT19937, 3);
VALUE(KJIT_RANDOM_PHILOX, 4);
VALUE(KJIT_RANDOM_SOBOL32, 5);
VALUE(KJIT_RANDOM_SCRAMBLED_SOBOL32, 6);
VALUE(KJIT_RANDOM_SOBOL64, 7);
VALUE(KJIT_RANDOM_SCRAMBLED_SOBOL64, 8);

VALUE(KJIT_DISTRIBUTION_BITS, 0);
VALUE(KJIT_DISTRIBUTION_UNIFORM, 1);
VALUE(KJIT_DISTRIBUTION_NORMAL, 2);
VALUE(KJIT_DISTRIBUTION_LOG_NORMAL, 3);

VALUE(KJIT_LESS, 0);
VALUE(KJIT_GREATER, 1);

VALUE(KJIT_ROUND_NEAREST_EVEN, 0);
VALUE(KJIT_ROUND_NEAREST_AWAY, 1);
VALUE(KJIT_ROUND_TOWARD_ZERO, 2);

VALUE(KJIT_OK, 0);
VALUE(KJIT_ERROR_UNAVAILABLE, 1);
VALUE(KJIT_ERROR_COMPILE, 2);
VALUE(KJIT_ERROR_NOT_FOUND, 3);
VALUE(KJIT_ERROR_ARGUMENT, 4);
VALUE(KJIT_ERROR_RESOURCES, 5);
VALUE(KJIT_ERROR_OUT_OF_MEMORY, 6);
VALUE(KJIT_ERROR_CONTEXT_LOST, 7);
VALUE(KJIT_ERROR_UNSUPPORTED, 8);
VALUE(KJIT_ERROR_FILE, 9);
VALUE(KJIT_ERROR_DRIVER, 10);

VALUE(KJIT_LOG_DEFAULT, 0);
VALUE(KJIT_LOG_OFF, 1);
VALUE(KJIT_LOG_WARNING, 2);
VALUE(KJIT_LOG_INFO, 3);
VALUE(KJIT_LOG_DEBUG, 4);

VALUE(KJIT_KIND_VOID, 0);
VALUE(KJIT_KIND_BOOL, 1);
VALUE(KJIT_KIND_CHAR, 2);
VALUE(KJIT_KIND_SIGNED, 3);
VALUE(KJIT_KIND_UNSIGNED, 4);
VALUE(KJIT_KIND_FLOAT, 5);
VALUE(KJIT_KIND_BFLOAT16, 6);
VALUE(KJIT_KIND_POINTER, 7);
VALUE(KJIT_KIND_STRUCT, 8);
VALUE(KJIT_KIND_EMPTY, 9);
VALUE(KJIT_KIND_RAW, 10);

VALUE(KJIT_TYPE_CONST, 1);
VALUE(KJIT_TYPE_ENUM, 2);
VALUE(KJIT_TYPE_REFERENCE, 4);
VALUE(KJIT_TYPE_FUNCTION, 8);
VALUE(KJIT_TYPE_NULL, 16);
