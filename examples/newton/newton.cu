// Newton's method from every point of the plane. A point takes the colour of the root that it finds, and
// lies the deeper the longer that takes.
#include "dual.cuh"

struct View {
    int width, height;
    Complex center;
    float pixel; // Its width in the plane.
};

struct Landing {
    Complex root;
    float steps; // Not a whole number, so that it varies smoothly. MAX_STEPS where no root was found.
};

constexpr int MAX_STEPS = 48;

__device__ Dual formula(Dual z) {
    [[maybe_unused]] const Dual i({0, 1}, {0, 0});
    return
#include "formula.cuh"
        ;
}

__device__ bool find_pixel(View view, int &x, int &y) {
    x = blockIdx.x * blockDim.x + threadIdx.x;
    y = blockIdx.y * blockDim.y + threadIdx.y;
    return x < view.width && y < view.height;
}

// Each pass starts from another spot within the pixel.
__global__ void iterate(Landing *landings, View view, const int *pass) {
    int x, y;
    if (!find_pixel(view, x, y)) return;
    float dx = 0.5f + *pass * 0.7548777f, dy = 0.5f + *pass * 0.5698403f;
    Complex z = {view.center.re + (x + dx - floorf(dx) - 0.5f * view.width) * view.pixel,
                 view.center.im - (y + dy - floorf(dy) - 0.5f * view.height) * view.pixel};
    float steps = MAX_STEPS, last = 1;
    for (int n = 0; n < MAX_STEPS; n++) {
        Dual f = formula({z, {1, 0}});
        Complex move = f.value / f.slope;
        z = z - move;
        float size = norm2(move);
        if (size < 1e-5f && norm2(f.value) < 1) {
            // Near a root each step doubles the digits that it gains.
            steps = n - __log2f(__log2f(2 + last / (size + 1e-14f)));
            break;
        }
        last = size;
    }
    landings[y * view.width + x] = {z, steps};
}

__device__ float3 mix(float3 a, float3 b, float t) {
    return {a.x + (b.x - a.x) * t, a.y + (b.y - a.y) * t, a.z + (b.z - a.z) * t};
}

__device__ float3 color_of(Complex root) {
    const float3 wheel[] = {{1.00f, 0.56f, 0.06f}, {0.92f, 0.13f, 0.07f}, {0.42f, 0.04f, 0.26f},
                            {0.03f, 0.12f, 0.50f}, {0.00f, 0.50f, 0.56f}, {0.85f, 0.80f, 0.60f}};
    float turn = 6 + 6 * atan2f(root.im, root.re) / 6.2831853f;
    return mix(wheel[int(turn) % 6], wheel[(int(turn) + 1) % 6], turn - int(turn));
}

// Lights the landscape from the upper left, and adds what is seen to `sums`.
__global__ void shade(float4 *sums, const Landing *landings, View view) {
    int x, y;
    if (!find_pixel(view, x, y)) return;
    auto depth = [&](int u, int v) {
        return landings[min(max(v, 0), view.height - 1) * view.width + min(max(u, 0), view.width - 1)].steps;
    };
    Landing here = landings[y * view.width + x];
    float nx = depth(x + 1, y) - depth(x - 1, y), ny = depth(x, y + 1) - depth(x, y - 1);
    // Small shapes are far steeper than large ones. This evens them out.
    float relief = 0.01f * view.width;
    relief *= __powf(1 + relief * sqrtf(nx * nx + ny * ny), -0.6f);
    nx *= relief, ny *= relief;
    float nz = rsqrtf(nx * nx + ny * ny + 1);
    float lit = fmaxf(0, nz * (0.66f - 0.45f * nx - 0.6f * ny));
    float gloss = 0.6f * __powf(fmaxf(0, nz * (0.80f - 0.36f * nx - 0.48f * ny)), 50);
    float light = here.steps < MAX_STEPS ? __expf(-0.0006f * here.steps * here.steps) : 0;
    float3 color = light ? color_of(here.root) : float3{};
    float4 &sum = sums[y * view.width + x];
    float body = 0.05f + 0.25f * nz + 0.8f * lit;
    sum = {sum.x + light * (body * color.x + gloss), sum.y + light * (body * color.y + gloss),
           sum.z + light * (body * color.z + gloss), sum.w + 1};
}

__global__ void next_pass(int *pass) { ++*pass; }

__global__ void develop(uchar3 *pixels, const float4 *sums, View view) {
    int x, y;
    if (!find_pixel(view, x, y)) return;
    float4 sum = sums[y * view.width + x];
    auto encode = [&](float total) { return (unsigned char)(255 * __powf(__saturatef(total / sum.w), 1 / 2.2f) + 0.5f); };
    pixels[y * view.width + x] = {encode(sum.x), encode(sum.y), encode(sum.z)};
}
