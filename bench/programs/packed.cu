// NVRTC would lay the record out differently.
typedef struct {
    unsigned char tag;
    int value;
} __attribute__((packed)) Record;

__global__ void unpack(const Record *records, int *values) { values[threadIdx.x] = records[threadIdx.x].value; }
