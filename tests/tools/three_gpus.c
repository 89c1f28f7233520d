// A libcuda.so.1 that describes three GPUs, of two architectures.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76 };

// The real driver is useless in a child of a process that has started it.
int cuInit(unsigned flags) {
    return (int)flags + pthread_atfork(abort, NULL, NULL);
}

int cuDriverGetVersion(int *version) {
    *version = 12080;
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = 3;
    return 0;
}

int cuDeviceGetName(char *name, int size, int ordinal) {
    snprintf(name, (size_t)size, "Test GPU %c", 'A' + ordinal);
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int ordinal) {
    *bytes = (size_t)(ordinal + 1) << 30;
    return 0;
}

int cuDeviceGetUuid_v2(char *uuid, int ordinal) {
    *uuid = (char)ordinal;
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int ordinal) {
    *value = attribute == ATTRIBUTE_MAJOR ? 8 : attribute == ATTRIBUTE_MINOR ? 6 * (ordinal == 1) : 32;
    return 0;
}
