// Ten ordinary kernels, for bench/specialize.c. The comment before each gives its launch, and its numbers in the
// order of its parameters. Each takes an output and an input of 2^24 floats, and 2^20 weights.

// Grid 128 x 512, block 256, width = 4096, height = 4096, radius = 2
__global__ void convolve(float *out, const float *image, const float *taps, int width, int height, int radius) {
    int column = 32 * blockIdx.x + (threadIdx.x & 31), row = 8 * blockIdx.y + (threadIdx.x >> 5);
    int side = 2 * radius + 1;
    if (column + side > width || row + side > height) return;
    const float *corner = image + row * width + column;
    float sum = 0;
    for (int dy = 0; dy < side; dy++)
        for (int dx = 0; dx < side; dx++) sum += taps[dy * side + dx] * corner[dy * width + dx];
    out[(row + radius) * width + column + radius] = sum;
}

// Grid 61440 x 1, block 256, batch = 24, heads = 20, tokens = 512, depth = 64
__global__ void split_heads(float *out, const float *in, const float *, long long batch, long long heads,
                            long long tokens, long long depth) {
    long long to = (long long)blockIdx.x * blockDim.x + threadIdx.x, rest = to;
    long long d = rest % depth;
    rest /= depth;
    long long token = rest % tokens;
    rest /= tokens;
    long long head = rest % heads, sample = rest / heads;
    if (sample < batch) out[to] = in[((sample * tokens + token) * heads + head) * depth + d];
}

// Grid 8192 x 1, block 256, order = 6, count = 2097152, steps = 8
__global__ void power_steps(float *__restrict__ out, const float *__restrict__ in, const float *__restrict__ matrix,
                            int order, int count, int steps) {
    int which = blockIdx.x * blockDim.x + threadIdx.x;
    if (which >= count) return;
    float now[16], next[16];
    for (int r = 0; r < order; r++) now[r] = in[r * count + which];
    for (int step = 0; step < steps; step++) {
        for (int r = 0; r < order; r++) {
            next[r] = 0;
            for (int c = 0; c < order; c++) next[r] += matrix[r * order + c] * now[c];
        }
        for (int r = 0; r < order; r++) now[r] = 0.25f * next[r];
    }
    for (int r = 0; r < order; r++) out[r * count + which] = now[r];
}

// Grid 16384 x 1, block 256, beta1 = 0.9, beta2 = 0.999, decay = 0, steps = 16, count = 4194304
__global__ void optimise(float *out, const float *in, const float *gradients, float beta1, float beta2, float decay,
                         int steps, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float weight = in[i], mean = 0, variance = 0;
    for (int step = 1; step <= steps; step++) {
        float gradient = gradients[i % 4096];
        if (decay != 0) gradient += decay * weight;
        mean += (1 - beta1) * (gradient - mean);
        variance += (1 - beta2) * (gradient * gradient - variance);
        float rate = 0.001f * sqrtf(1 - powf(beta2, step)) / (1 - powf(beta1, step));
        weight -= rate * mean / (sqrtf(variance) + 1e-8f);
    }
    out[i] = weight;
}

// Grid 8192 x 1, block 256, points = 2097152, features = 6, clusters = 16
__global__ void nearest_centre(float *out, const float *in, const float *centres, int points, int features,
                               int clusters) {
    int point = blockIdx.x * blockDim.x + threadIdx.x, nearest = -1;
    if (point >= points) return;
    float least = 3e38f;
    for (int cluster = 0; cluster < clusters; cluster++) {
        float squares = 0;
        for (int k = 0; k < features; k++) {
            float gap = centres[cluster * features + k] - in[k * points + point];
            squares += gap * gap;
        }
        nearest = squares < least ? cluster : nearest;
        least = fminf(least, squares);
    }
    out[point] = nearest;
}

// Grid 12544 x 1, block 256, planes = 1024, height = 112, width = 112, window = 3, stride = 2, padding = 1
__global__ void max_pool(float *out, const float *in, const float *, int planes, int height, int width, int window,
                         int stride, int padding) {
    int rows = (height + 2 * padding - window) / stride + 1, columns = (width + 2 * padding - window) / stride + 1;
    int i = blockIdx.x * blockDim.x + threadIdx.x, plane = i / (rows * columns);
    if (plane >= planes) return;
    int top = i / columns % rows * stride - padding, left = i % columns * stride - padding;
    float most = -3e38f;
    for (int dy = 0; dy < window; dy++)
        for (int dx = 0; dx < window; dx++) {
            bool is_inside = top + dy >= 0 && top + dy < height && left + dx >= 0 && left + dx < width;
            if (is_inside) most = fmaxf(most, in[(plane * height + top + dy) * width + left + dx]);
        }
    out[i] = most;
}

// Grid 32 x 128, block 256, n = 1024
__global__ void multiply(float *c, const float *a, const float *b, int n) {
    int column = 32 * blockIdx.x + (threadIdx.x & 31), row = 8 * blockIdx.y + (threadIdx.x >> 5);
    float dot = 0;
    for (int k = 0; k < n; k++) dot += a[row * n + k] * b[k * n + column];
    c[row * n + column] = dot;
}

// Grid 32 x 32, block 256, n = 1024
__global__ void __launch_bounds__(256)
    multiply_tiles(float *__restrict__ c, const float *__restrict__ a, const float *__restrict__ b, int n) {
    __shared__ float left[32][33], right[32][32];
    int lane = threadIdx.x & 31, warp = threadIdx.x >> 5, top = 32 * blockIdx.y, column = 32 * blockIdx.x + lane;
    float sums[4] = {};
    for (int start = 0; start < n; start += 32) {
        for (int r = warp; r < 32; r += blockDim.x / 32) {
            left[r][lane] = a[(top + r) * n + start + lane];
            right[r][lane] = b[(start + r) * n + column];
        }
        __syncthreads();
        for (int k = 0; k < 32; k++)
            for (int r = 0; r < 4; r++) sums[r] += left[4 * warp + r][k] * right[k][lane];
        __syncthreads();
    }
    for (int r = 0; r < 4; r++) c[(top + 4 * warp + r) * n + column] = sums[r];
}

__device__ float warp_sum(float value) {
    for (int distance = 1; distance < 32; distance *= 2) value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

// Grid 2048 x 1, block 256, rows = 16384, length = 768
__global__ void normalise(float *__restrict__ out, const float *__restrict__ in, const float *__restrict__ scales,
                          int rows, int length) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x & 31;
    if (row >= rows) return;
    in += row * length;
    out += row * length;
    float sum = 0, squares = 0;
    for (int k = lane; k < length; k += 32) sum += in[k];
    float mean = warp_sum(sum) / length;
    for (int k = lane; k < length; k += 32) squares += (in[k] - mean) * (in[k] - mean);
    float gain = rsqrtf(warp_sum(squares) / length + 1e-5f);
    for (int k = lane; k < length; k += 32) out[k] = (in[k] - mean) * gain * scales[k] + scales[length + k];
}

// Grid 65536 x 1, block 256, gain = 1.5, offset = 0.25, count = 16777216
__global__ void affine(float *out, const float *in, const float *, float gain, float offset, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = gain * in[i] + offset;
}
