// Solves the heat equation on a periodic grid whose sizes come from the command line:
//     stencil [WIDTH HEIGHT RADIUS STEPS]
// The kernel is written for any size and radius. KJIT_CONSTANT compiles this run's into it, so its loop is
// unrolled and its divisions become multiplications. A sine wave decays at a known rate, which is the check.
#include <kjit/kjit.h>

#include <math.h>

#define GRID                       \
    struct grid {                  \
        int width, height, radius; \
        double weights[9];         \
    }
#define TEXT(...) #__VA_ARGS__
#define SOURCE_OF(...) TEXT(__VA_ARGS__)

GRID;
static const char *source = SOURCE_OF(
    GRID) ";\n"
          "__global__ void diffuse(double *__restrict__ next, const double *__restrict__ u, grid g) {\n"
          "  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;\n"
          "  if (x >= g.width || y >= g.height) return;\n"
          "  auto at = [&](int x, int y) { return u[(y + g.height) % g.height * g.width + (x + g.width) % "
          "g.width]; };\n"
          "  double sum = g.weights[0] * at(x, y);\n"
          "  for (int r = 1; r <= g.radius; r++)\n"
          "    sum += g.weights[r] * (at(x - r, y) + at(x + r, y) + at(x, y - r) + at(x, y + r));\n"
          "  next[y * g.width + x] = sum;\n"
          "}\n";

// Central differences of order 2 * radius, times a step that is stable for any radius.
static void set_weights(struct grid *grid) {
    double ratio = 1, time_step = 0.1;
    grid->weights[0] = 1;
    for (int r = 1; r <= grid->radius; r++) {
        ratio *= -(double)(grid->radius - r + 1) / (grid->radius + r);
        grid->weights[r] = -2 * time_step * ratio / (r * r);
        grid->weights[0] -= 4 * grid->weights[r];
    }
}

// Gives the seconds that the steps take, and leaves their result in `host`.
static double solve(kjit_device *gpu, kjit_module *module, struct grid grid, long steps, bool specialised,
                    double *host) {
    size_t cells = (size_t)grid.width * (size_t)grid.height;
    const kjit_config shape = {.threads = {grid.width, grid.height}};
    double *u[2], seconds;
    kjit_event *start, *end;
    for (size_t i = 0; i < cells; i++)
        host[i] = cos(2 * M_PI * (double)(i % (size_t)grid.width) / grid.width);
    KJIT_CHECK(kjit_upload(gpu, &u[0], host, cells));
    KJIT_CHECK(kjit_alloc(gpu, &u[1], cells));
    KJIT_CHECK(kjit_event_create(gpu, &start));
    KJIT_CHECK(kjit_event_create(gpu, &end));
    for (long step = 0; step <= steps; step++) {
        double *next = u[1 - step % 2], *now = u[step % 2];
        if (specialised)
            KJIT_CHECK(kjit_launch(module, "diffuse", &shape, next, now, KJIT_CONSTANT(grid)));
        else
            KJIT_CHECK(kjit_launch(module, "diffuse", &shape, next, now, grid));
        if (step == 0) KJIT_CHECK(kjit_event_record(start, NULL)); // The first launch may have compiled.
    }
    KJIT_CHECK(kjit_event_record(end, NULL));
    KJIT_CHECK(kjit_event_elapsed(start, end, &seconds));
    KJIT_CHECK(kjit_copy(gpu, host, u[1 - steps % 2], cells));
    return seconds;
}

int main(int argc, char **argv) {
    long sizes[] = {48, 24, 4, 5};
    const long most[] = {16384, 16384, 8, 1000000};
    bool is_valid = argc == 1 || argc == 5;
    for (int i = 0; is_valid && i < argc - 1; i++) {
        char *end;
        sizes[i] = strtol(argv[i + 1], &end, 10);
        is_valid = !*end && sizes[i] >= (i < 2 ? 8 : 1) && sizes[i] <= most[i];
    }
    if (!is_valid) {
        fputs("usage: stencil [WIDTH HEIGHT RADIUS STEPS], with sides of 8 to 16384 and a radius of 1 to 8\n",
              stderr);
        return 2;
    }
    struct grid grid = {(int)sizes[0], (int)sizes[1], (int)sizes[2], {0}};
    set_weights(&grid);
    double decay = grid.weights[0], seconds[2];
    for (int r = 1; r <= grid.radius; r++)
        decay += 2 * grid.weights[r] * (1 + cos(2 * M_PI * r / grid.width));

    kjit_device *gpu;
    kjit_module *module;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.name = "stencil", .code = source}, &module));
    double *host = calloc((size_t)sizes[0] * (size_t)sizes[1], sizeof *host);
    bool is_right = host != NULL;
    for (int specialised = 0; specialised < 2 && is_right; specialised++) {
        seconds[specialised] = solve(gpu, module, grid, sizes[3], specialised, host);
        is_right = fabs(host[0] - pow(decay, (double)sizes[3] + 1)) < 1e-9;
        printf("%s: the peak is %.9f after %.3f ms\n", specialised ? "specialised" : "general", host[0],
               seconds[specialised] * 1e3);
    }
    free(host);
    kjit_device_close(gpu);
    return !is_right;
}
