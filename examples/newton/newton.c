// Draws where Newton's method leads for a formula from the command line.
//
// The formula is compiled into the kernel, which is why it may be anything and still runs at full speed.
// The kernels' source is embedded in the program, which launches them through generated bindings and
// replays each pass as a graph. With --watch it reloads them whenever their files are saved.
#include "newton.kjit.h"

#include <getopt.h>
#include <math.h>
#include <png.h>
#include <string.h>
#include <time.h>

static const char USAGE[] =
    "usage: newton [OPTION]... [FORMULA]\n"
    "FORMULA is in z, with i, + - * /, pow, sqrt, exp, log, sin, cos, tan, sinh and cosh: 'z*z*z - 1'.\n"
    "  --output FILE    the picture (newton.png)\n"
    "  --width N, --height N   in pixels (750, 300)\n"
    "  --re X, --im Y   its center (0.55, 0.62)\n"
    "  --span X         its width in the plane (2)\n"
    "  --passes N       samples for each pixel (12)\n"
    "  --watch FILE     take the kernels from FILE, a newton.cu, and draw again after each edit\n"
    "  --check          test the kernels on a formula whose basins are known\n";

struct settings {
    const char *formula, *output, *watch;
    View view;
    int passes;
    bool check;
};

struct canvas {
    kjit_device *gpu;
    kjit_module *module;
    kjit_stream *stream;
    size_t count; // Of pixels.
    Landing *landings;
    float4 *sums;
    uchar3 *pixels, *picture; // The second is the host's.
    int *pass;
};

static void quit(int code, const char *message, const char *detail) {
    fprintf(stderr, "newton: %s%s\n%s", message, detail, code == 2 ? USAGE : "");
    exit(code);
}

static float real_argument(float least) {
    char *end;
    float value = strtof(optarg, &end);
    if (end == optarg || *end || !isfinite(value) || value < least) quit(2, "no fit number: ", optarg);
    return value;
}

static int count_argument(void) {
    float value = real_argument(1);
    if (value > 16384 || value != floorf(value)) quit(2, "no whole number up to 16384: ", optarg);
    return (int)value;
}

static struct settings read_settings(int argc, char **argv) {
    static const struct option OPTIONS[] = {{"output", 1, NULL, 'o'},
                                            {"width", 1, NULL, 'w'},
                                            {"height", 1, NULL, 'h'},
                                            {"re", 1, NULL, 'r'},
                                            {"im", 1, NULL, 'i'},
                                            {"span", 1, NULL, 's'},
                                            {"passes", 1, NULL, 'p'},
                                            {"watch", 1, NULL, 'W'},
                                            {"check", 0, NULL, 'c'},
                                            {"help", 0, NULL, 'H'},
                                            {0}};
    struct settings settings = {.output = "newton.png", .view = {750, 300, {0.55f, 0.62f}, 0}, .passes = 12};
    float span = 2;
    for (int option; (option = getopt_long(argc, argv, "", OPTIONS, NULL)) != -1;) {
        switch (option) {
        case 'o': settings.output = optarg; break;
        case 'w': settings.view.width = count_argument(); break;
        case 'h': settings.view.height = count_argument(); break;
        case 'r': settings.view.center.re = real_argument(-INFINITY); break;
        case 'i': settings.view.center.im = real_argument(-INFINITY); break;
        case 's': span = real_argument(1e-30f); break;
        case 'p': settings.passes = count_argument(); break;
        case 'W': settings.watch = optarg; break;
        case 'c': settings.check = true; break;
        case 'H': fputs(USAGE, stdout); exit(0);
        default: quit(2, "a formula that starts with a minus goes after --", "");
        }
    }
    if (argc - optind > 1) quit(2, "put the formula in quotes", "");
    settings.formula = argv[optind];
    settings.view.pixel = span / (float)settings.view.width;
    if (settings.check)
        return (struct settings){"z * z - 1", .view = {32, 16, {0, 0}, 0.1f}, .passes = 2, .check = true};
    return settings;
}

static struct canvas open_canvas(const struct settings *settings) {
    struct canvas canvas = {.count = (size_t)settings->view.width * (size_t)settings->view.height};
    // A header in memory comes before the file of its name. With no formula, nothing has to be compiled.
    const kjit_header headers[] = {{"formula.cuh", settings->formula}, {0}};
    const kjit_module_desc desc = {.path = settings->watch, .headers = settings->formula ? headers : NULL};
    KJIT_CHECK(kjit_device_open(NULL, &canvas.gpu));
    KJIT_CHECK(newton_load(canvas.gpu, &desc, &canvas.module));
    KJIT_CHECK(kjit_stream_create(canvas.gpu, &canvas.stream));
    KJIT_CHECK(kjit_alloc(canvas.gpu, &canvas.landings, canvas.count));
    KJIT_CHECK(kjit_alloc(canvas.gpu, &canvas.sums, canvas.count));
    KJIT_CHECK(kjit_alloc(canvas.gpu, &canvas.pixels, canvas.count));
    KJIT_CHECK(kjit_alloc(canvas.gpu, &canvas.pass, 1));
    if (!(canvas.picture = calloc(canvas.count, sizeof *canvas.picture))) quit(1, "out of memory", "");
    return canvas;
}

// A graph keeps the code that it was recorded with, so each picture records its own.
static void draw(const struct canvas *canvas, View view, int passes) {
    const kjit_config *each_pixel =
        KJIT_CONFIG(.threads = {view.width, view.height}, .stream = canvas->stream);
    kjit_graph *one_pass;
    KJIT_CHECK(kjit_zero(canvas->gpu, canvas->sums, canvas->count));
    KJIT_CHECK(kjit_zero(canvas->gpu, canvas->pass, 1));
    KJIT_CHECK(kjit_synchronize(canvas->gpu));

    KJIT_CHECK(kjit_graph_begin(canvas->stream));
    KJIT_CHECK(newton_iterate(canvas->module, each_pixel, canvas->landings, view, canvas->pass));
    KJIT_CHECK(newton_shade(canvas->module, each_pixel, canvas->sums, canvas->landings, view));
    KJIT_CHECK(newton_next_pass(
        canvas->module, KJIT_CONFIG(.grid = {1}, .block = {1}, .stream = canvas->stream), canvas->pass));
    KJIT_CHECK(kjit_graph_end(canvas->stream, &one_pass));
    for (int i = 0; i < passes; i++) KJIT_CHECK(kjit_graph_launch(one_pass, canvas->stream));
    kjit_graph_destroy(one_pass);

    KJIT_CHECK(newton_develop(canvas->module, each_pixel, canvas->pixels, canvas->sums, view));
    KJIT_CHECK(kjit_synchronize(canvas->gpu));
    KJIT_CHECK(kjit_copy(canvas->gpu, canvas->picture, canvas->pixels, canvas->count));
}

static void save(const struct canvas *canvas, const struct settings *settings) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)settings->view.width,
                       .height = (png_uint_32)settings->view.height,
                       .format = PNG_FORMAT_RGB};
    if (!png_image_write_to_file(&image, settings->output, 0, canvas->picture, 0, NULL))
        quit(1, "cannot write the picture: ", image.message);
    printf("wrote %s\n", settings->output);
    fflush(stdout);
}

// Returns once an edit has been loaded. Until then the old kernels stay.
static void await_edit(kjit_module *module) {
    for (;; nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL)) {
        if (!kjit_module_changed(module)) continue;
        if (kjit_module_reload(module) == KJIT_OK) return;
        fprintf(stderr, "%s\n", kjit_last_error());
    }
}

// For z * z - 1, each point goes to the root on its side of the imaginary axis: 1 is amber and -1 is blue.
static void check(const struct canvas *canvas, View view, int passes) {
    int done = 0;
    KJIT_CHECK(kjit_copy(canvas->gpu, &done, canvas->pass, 1));
    if (done != passes) quit(1, "the graph did not run once for each pass", "");
    for (size_t i = 0; i < canvas->count; i++) {
        Landing landing = {0};
        KJIT_CHECK(kjit_copy(canvas->gpu, &landing, canvas->landings + i, 1));
        bool right = (int)i % view.width >= view.width / 2;
        if (!(hypotf(landing.root.re - (right ? 1.0f : -1.0f), landing.root.im) < 1e-4f))
            quit(1, "a point found the wrong root", "");
        if ((canvas->picture[i].x > canvas->picture[i].z) != right)
            quit(1, "a pixel has the wrong colour", "");
    }
    printf("all %zu points found their root\n", canvas->count);
}

int main(int argc, char **argv) {
    struct settings settings = read_settings(argc, argv);
    struct canvas canvas = open_canvas(&settings);
    for (;; await_edit(canvas.module)) {
        draw(&canvas, settings.view, settings.passes);
        if (settings.check)
            check(&canvas, settings.view, settings.passes);
        else
            save(&canvas, &settings);
        if (!settings.watch) break;
    }
    free(canvas.picture);
    kjit_device_close(canvas.gpu);
}
