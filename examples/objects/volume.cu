// Marches each pixel's ray through the volume until the density turns positive, and lights that point.
__device__ float density(cudaTextureObject_t volume, float x, float y, float z) {
    // The volume is turned, so that no ray runs along a row of voxels.
    float u = 0.85f * x + 0.527f * z, w = 0.85f * z - 0.527f * x, v = 0.9f * y - 0.436f * w;
    return tex3D<float>(volume, u / 2 + 0.5f, v / 2 + 0.5f, (0.9f * w + 0.436f * y) / 2 + 0.5f);
}

__global__ void draw(unsigned char *pixels, int pitch, int side, cudaTextureObject_t volume) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= side || j >= side) return;
    float x = 2.0f * i / side - 1, y = 2.0f * j / side - 1, z = -1, h = 0.03f;
    while (z < 1 && density(volume, x, y, z) <= 0) z += 0.001f;
    float3 color = {1, 1, 1};
    if (z < 1) {
        float dx = density(volume, x + h, y, z) - density(volume, x - h, y, z),
              dy = density(volume, x, y + h, z) - density(volume, x, y - h, z),
              dz = density(volume, x, y, z + h) - density(volume, x, y, z - h);
        float facing = (0.4f * dx + 0.55f * dy + 0.73f * dz) / (norm3df(dx, dy, dz) + 1e-9f);
        float outer = __saturatef(norm3df(x, y, z) * 1.1f), light = (0.2f + 0.8f * __saturatef(facing)) * (0.55f - 0.45f * z);
        color = {light * (1 - 0.7f * outer * outer), light * (0.45f + 0.35f * outer), light * (0.15f + 0.8f * outer * outer)};
    }
    unsigned char *pixel = pixels + j * pitch + 3 * i;
    pixel[0] = 255 * sqrtf(color.x);
    pixel[1] = 255 * sqrtf(color.y);
    pixel[2] = 255 * sqrtf(color.z);
}
