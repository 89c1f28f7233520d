// kjit build.
#include "tools/command.h"

#include "image/format.h"
#include "worker/processes.h"

#include <unistd.h>

#define BUILD "kjit build --arch compute_80 "

static void write_endless(const char *path) {
    test_write(path, test_endless_source(0));
}

TEST(prints_a_line_for_each_module_and_architecture_in_order) {
    // The first takes longest.
    test_write("m/a.cu", "#include <cuda_fp16.h>\n" SCALE);
    test_write("m/deep/b.cu", SCALE);
    test_write("m/notes.txt", "");
    struct test_run run = EXITS(0, "kjit build m --arch sm_90 --arch=compute_80,sm_90 -j8");
    ck_assert_str_eq(run.out, "built a sm_90 (m/a.cu)\nbuilt a compute_80 (m/a.cu)\n"
                              "built b sm_90 (m/deep/b.cu)\nbuilt b compute_80 (m/deep/b.cu)\n");
    ck_assert_str_eq(run.err, "");
    PRINTS("cached b sm_90 (./m/deep/b.cu)\ncached a sm_90 (m/a.cu)\n",
           "kjit build ./m/deep/b.cu m/ m m/a.cu --arch sm_90");
}

TEST(varies_macros_in_every_combination) {
    test_write(
        "k.cu",
        "template <class, class> struct P {};\nstatic_assert(N != 3, \"\");\n__global__ void k(T) {}\n");
    struct test_run run = EXITS(1, BUILD "k.cu --vary 'T=int, P<int,char>' --vary='N=1<<1,3'");
    ck_assert_str_eq(
        run.out,
        "built k compute_80 (k.cu) T=int N=1<<1\nfailed k compute_80 (k.cu) T=int N=3\n"
        "built k compute_80 (k.cu) T=P<int,char> N=1<<1\nfailed k compute_80 (k.cu) T=P<int,char> N=3\n");
    PRINTS("cached k compute_80 (k.cu)\n", BUILD "k.cu '-DT=P<int,char>' '-DN=1<<1'");
    JSON_IS(EXITS(0, BUILD "k.cu -DT=int --vary 'N=(1,2),4' --json").out, "results/0/macros",
            "{\"N\":\"(1,2)\"}");
}

static const char *const BAD_VARIATIONS[][2] = {
    {"--vary N", "as in TILE=16,32"},
    {"--vary 1N=2", "as in TILE=16,32"},
    {"--vary N=1,,2", "an empty value"},
    {"--vary N=1,1", "the value 1 twice"},
    {"--vary 'N=(1,2'", "a bracket open"},
    {"--vary N=1 --vary N=2", "names N twice"},
    {"--vary N=1 -DN=2", "in both"},
    {"--vary N=1,2 -o k.kjit", "there are 2 for 1"},
    {"--vary A=$(seq -s, 400) --vary B=$(seq -s, 400)", "more than 100000"},
};

TEST_EACH(refuses_a_bad_variation, BAD_VARIATIONS) {
    test_write("k.cu", SCALE);
    CONTAINS(EXITS(2, BUILD "k.cu %s", BAD_VARIATIONS[_i][0]).err, BAD_VARIATIONS[_i][1]);
}

TEST(goes_on_past_failures) {
    test_write("bad.cu", "\n__global__ void k() { nothing(); }\n");
    test_write("good.cu", "__global__ void k() { int spare; }\n");
    struct test_run run = EXITS(1, "kjit build bad.cu absent.cu good.cu --arch sm_80 --arch sm_90 -j1");
    CONTAINS(run.out,
             "failed bad sm_80 (bad.cu)\nfailed bad sm_90 (bad.cu)\nfailed absent sm_80 (absent.cu)\n"
             "failed absent sm_90 (absent.cu)\nbuilt good sm_80 (good.cu)\nbuilt good sm_90");
    CONTAINS(run.err, "bad.cu:2");
    CONTAINS(run.err, "absent.cu: No such file");
    CONTAINS(run.err, "\"spare\"");
    LACKS(strstr(run.err, "absent.cu") + 1, "absent.cu");
    CONTAINS(EXITS(1, "kjit build good.cu --arch sm_35").err, "cannot compile for sm_35");
}

TEST(goes_on_past_a_job_that_dies) {
    write_endless("a.cu");
    test_write("b.cu", SCALE);
    struct test_run run = EXITS(1, "ulimit -c 0; ulimit -t 1; " BUILD "a.cu b.cu -j1");
    ck_assert_str_eq(run.out, "failed a compute_80 (a.cu)\nbuilt b compute_80 (b.cu)\n");
    CONTAINS(run.err, "cannot build module a: the compiler ");
}

TEST(jobs_run_at_once_and_end_with_the_command) {
    write_endless("a.cu");
    write_endless("b.cu");
    // Each job holds a lock while it compiles, and the pipe closes when the last one has gone.
    PRINTS("2\n", "ulimit -t 60; (" BUILD "a.cu b.cu -j2 2>&1 & "
                  "for i in $(seq 600); do n=$(ls cache/*/*/*.lock 2>/dev/null | wc -l); [ $n = 2 ] && "
                  "break; sleep 0.05; done; "
                  "echo $n; kill -KILL $!) | timeout 40 cat");
    EXITS(0, "kjit cache prune");
    PRINTS("", "find cache -name '*.lock'");
}

TEST(works_with_few_file_descriptors_and_an_ignored_sigchld) {
    EXITS(0, "for i in $(seq 40); do mkdir $i; done");
    test_write("k.cu", SCALE);
    EXITS(0, BUILD "k.cu && for i in $(seq 40); do ln k.cu $i; done");
    PRINTS("40\n", "ulimit -n 24; env --ignore-signal=CHLD " BUILD "$(seq 40) -j 1000 | grep -c ^cached");
}

TEST(shows_progress_only_on_a_terminal) {
    test_write("k.cu", SCALE);
    CONTAINS(EXITS(0, "TERM=xterm script -qec '" BUILD "k.cu --arch sm_80' /dev/null").out,
             "[1/2]\r\033[Kbuilt k");
    LACKS(EXITS(0, "TERM=dumb script -qec '" BUILD "k.cu' /dev/null").out, "\033");
    ck_assert_str_eq(EXITS(0, "TERM=xterm " BUILD "k.cu").err, "");
}

TEST(passes_compiler_options_and_notes_those_left_out) {
    test_write("inc/n.h", "#define M 3\n");
    test_write("k.cu", "#include <n.h>\nstatic_assert(N == 4 && M == 3, \"\");\n" SCALE);
    struct test_run run = EXITS(0, BUILD "-D N=4 -O3 -I inc -Werror k.cu -ccbin g++ -jtd=50 -j1");
    ck_assert_str_eq(run.out, "built k compute_80 (k.cu)\n");
    CONTAINS(run.err, "these are for the host, and can at most set macros: -O3 -Werror\n");
    PRINTS("cached k compute_80 (k.cu)\n", BUILD "k.cu -DN=4 -Iinc -jtd=50");
    PRINTS(
        "k compute_80\nk sm_86\nk sm_90\n", BUILD
        "-n k.cu -gencode arch=compute_86,code=sm_86 -gencode arch=compute_90,code=sm_90 | cut -d' ' -f3,4");
    PRINTS("k sm_89\nk sm_75\n", "kjit build -n k.cu -arch=sm_89 -Werror -arch sm_75 | cut -d' ' -f3,4");
    PRINTS("k sm_90\n", "kjit build -n k.cu -arch=compute_80 -code=sm_90 | cut -d' ' -f3,4");
    CONTAINS(EXITS(0, THREE_GPUS "kjit build -n k.cu -arch=all").err, "-arch=all counts as native");
}

TEST(dry_run_gives_the_reason_and_writes_nothing) {
    test_write("n.h", "#define N 1\n");
    test_write("k.cu", "#include \"n.h\"\n" SCALE);
    PRINTS("would build k compute_80 (k.cu)" NEW, BUILD "k.cu --dry-run");
    ck_assert_int_ne(access("cache", F_OK), 0);
    EXITS(0, BUILD "k.cu -DW=8");
    const char *before = test_shell("ls -lR --full-time cache").out;
    PRINTS("cached k compute_80 (k.cu)\n", BUILD "k.cu -DW=8 -n");
    PRINTS("would build k compute_80 (k.cu): option -DW=4 was -DW=8\n", BUILD "k.cu -DW=4 -n");
    test_write("n.h", "#define N 2\n");
    PRINTS("would build k compute_80 (k.cu): n.h changed\n", BUILD "k.cu -DW=8 -n");
    PRINTS(before, "ls -lR --full-time cache");
    PRINTS("built k compute_80 (k.cu)\n", BUILD "k.cu -DW=8");
}

TEST(names_instantiates_and_links_as_the_library_does) {
    test_write("m/k.cu", "extern __device__ int twice(int);\n"
                         "template <class T> __global__ void fill(T *x) { *x = twice(*x); }\n");
    test_write("m/part.cu", "__device__ int twice(int v) { return 2 * v; }\n");
    PRINTS("built other sm_80 (m/k.cu)\n", "kjit build m --arch sm_80 --name other --link m/part.cu "
                                           "--instantiate 'fill<int>' --instantiate 'fill< float >'");
    kjit_image *image;
    OK(kjit_image_build(&(kjit_module_desc){.name = "other",
                                            .path = "m/k.cu",
                                            .arch = "sm_80",
                                            .instantiate = STRINGS("fill<float>", "fill<int>"),
                                            .link = (kjit_link_input[]){{.path = "m/part.cu"}, {0}},
                                            .no_compile = KJIT_ON},
                        &image));
    ck_assert_uint_eq(kjit_image_describe(image)->kernel_count, 2);
    kjit_image_free(image);
}

TEST(what_is_not_stored_has_failed) {
    test_write("a.cu", SCALE);
    test_write("b.cu", SCALE);
    test_write("now.cu", "__global__ void k(char *c) { *c = __TIME__[7]; }\n");
    struct test_run run = EXITS(1, BUILD "a.cu --cache-dir b.cu/cache");
    ck_assert_str_eq(run.out, "failed a compute_80 (a.cu)\n");
    CONTAINS(run.err, "not stored");
    CONTAINS(EXITS(1, BUILD "now.cu").err, "__TIME__");
    CONTAINS(EXITS(1, "ulimit -f 1; " BUILD "a.cu").err, "ulimit -f");
    // Room for one entry and a half.
    EXITS(0, BUILD "a.cu --cache-dir measure");
    run = EXITS(1, "KJIT_CACHE_MAX_SIZE=$(($(cat measure/a/*/* | wc -c) * 3 / 2)) " BUILD "a.cu b.cu -j1");
    CONTAINS(run.err, "KJIT_CACHE_MAX_SIZE");
}

TEST(fills_its_folder_whatever_the_variables_tell_programs) {
    test_write("k.cu", SCALE);
    EXITS(0, BUILD "k.cu --cache-dir shipped");
    PRINTS("built k compute_80 (k.cu)\n",
           "KJIT_CACHE_PATH=shipped KJIT_NO_COMPILE=1 KJIT_NO_CACHE=1 " BUILD "k.cu");
    PRINTS("cached k compute_80 (k.cu)\n", BUILD "k.cu");
    CONTAINS(EXITS(1, "KJIT_CUDA_HOME=nowhere " BUILD "k.cu -DNEW").err, "nowhere");
}

TEST(walks_folders_with_links_and_nothing_in_them) {
    test_write("real/k.cu", SCALE);
    test_write("m/.git/old.cu", "");
    test_write("m/folder.cu/readme", "");
    EXITS(0, "mkdir empty; ln -s ../real m/one; ln -s ../real m/two; ln -s . m/self; ln -s loop m/loop");
    EXITS(0, "ln -s ../m real/back; ln -s nobody m/.#k.cu");
    PRINTS("would build k compute_80 (m/one/k.cu)" NEW, BUILD "-n m");
    struct test_run run = EXITS(1, "ln -s gone m/z.cu; " BUILD "-n empty m");
    CONTAINS(run.out, "failed empty compute_80 (empty)\nwould build k");
    CONTAINS(run.out, "failed z compute_80 (m/z.cu)\n");
    CONTAINS(run.err, "holds no .cu file");
}

TEST(odd_names_stay_text) {
    static const char *const names[] = {"m/-x.cu", "m/a \"b\"\n\033[2J.cu", "m/caf\xe9.cu",
                                        "m/\xe6\xa0\xb8.cu"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) test_write(names[i], SCALE);
    PRINTS("built -x compute_80 (-x.cu)\n", "cd m; " BUILD "-- -x.cu");
    const char *json = EXITS(0, BUILD "m --json --cache-dir 'c\xff'").out;
    JSON_IS(json, "results/1/name", "a \"b\"\n\033[2J");
    JSON_IS(json, "results/2/source", "m/caf\\xe9.cu");
    JSON_IS(json, "results/3/name", "\xe6\xa0\xb8");
    PRINTS("cached -x compute_80 (m/-x.cu)\n"
           "cached a \"b\"\\x0a\\x1b[2J compute_80 (m/a \"b\"\\x0a\\x1b[2J.cu)\n"
           "cached caf\\xe9 compute_80 (m/caf\\xe9.cu)\n"
           "cached \xe6\xa0\xb8 compute_80 (m/\xe6\xa0\xb8.cu)\n",
           BUILD "m --cache-dir 'c\xff'");
    CONTAINS(command_json(EXITS(0, "kjit cache list --json --cache-dir 'c\xff'").out, "folder"), "/c\\xff");
    JSON_IS(EXITS(0, "kjit inspect m/caf*.cu --arch compute_80 --json").out, "name", "caf\\xe9");
    LACKS(EXITS(1, BUILD "'\033]0;x\xc2\x9b.cu'").err, "\033");
}

TEST(json_holds_every_result) {
    test_write("bad.cu", "nonsense");
    test_write("good.cu", "__global__ void k() { int spare; }\n");
    struct test_run run = EXITS(1, BUILD "bad.cu good.cu --json");
    JSON_IS(run.out, "results/0/status", "failed");
    CONTAINS(command_json(run.out, "results/0/error"), "bad.cu:1");
    JSON_IS(run.out, "results/1/status", "built");
    JSON_IS(run.out, "results/1/arch", "compute_80");
    JSON_IS(run.out, "results/1/error", "null");
    CONTAINS(command_json(run.out, "results/1/log"), "spare");
    ck_assert_int_eq(access(command_json(run.out, "results/1/entry"), R_OK), 0);
    ck_assert_str_eq(run.err, "");
}

TEST(with_no_architecture_builds_for_the_devices) {
    test_write("k.cu", SCALE);
#define ARCHS " | cut -d' ' -f4"
    PRINTS("built k sm_80\nbuilt k sm_86\n", THREE_GPUS "kjit build k.cu | cut -d' ' -f1-3");
    PRINTS("sm_90\nsm_80\nsm_86\n", THREE_GPUS "kjit build -n k.cu -DX --arch sm_90 -arch=native" ARCHS);
    PRINTS("sm_86\n", THREE_GPUS "KJIT_DEVICE=1 kjit build -n k.cu -DX" ARCHS);
    PRINTS("sm_75\n", "KJIT_DEVICE=emulator KJIT_EMULATOR_ARCH=sm_75 kjit build -n k.cu" ARCHS);
    CONTAINS(EXITS(1, THREE_GPUS "KJIT_DEVICE=3 kjit build k.cu").err, "there is no GPU 3");
    CONTAINS(EXITS(1, "KJIT_DEVICE=best kjit build k.cu").err, "KJIT_DEVICE is \"best\"");
    CONTAINS(EXITS(1, "unset KJIT_DEVICE; CUDA_VISIBLE_DEVICES= kjit build k.cu").err, "--arch sm_90");
}

// A sanitizer's shadow memory does not fit under any limit.
#ifdef KJIT_SANITIZE
#define LIMITED ""
#else
#define LIMITED "ulimit -v 60000; "
#endif

static const struct {
    const char *command, *message;
} absurd[] = {
    {"truncate -s 65M big.cu; " BUILD "big.cu", "over the limit of 64 MiB"},
    {"truncate -s 100G big.cu; kjit inspect --arch sm_80 big.cu", "over the limit of 64 MiB"},
    {"truncate -s 900M big; kjit inspect --arch sm_80 big", "over the limit of 64 MiB"},
    {"truncate -s 100G big.kjit; kjit inspect big.kjit", "big.kjit"},
    {"truncate -s 100G big.kjit; " BUILD "--from big.kjit", "big.kjit"},
    {BUILD "/dev/zero", "a device, not a file"},
    {"kjit inspect --arch sm_80 /dev/zero", "a device, not a file"},
    {"kjit inspect --arch sm_80 .", "a folder, not a file"},
    {"yes | " BUILD "/dev/stdin", "a pipe, not a file"},
    {"mkfifo pipe.cu; " BUILD ".", "a pipe, not a file"},
};

TEST_EACH(refuses_absurd_input_in_little_memory, absurd) {
    CONTAINS(EXITS(1, LIMITED "%s", absurd[_i].command).err, absurd[_i].message);
}

TEST(refuses_an_entry_that_claims_an_absurd_size) {
    test_write("k.cu", SCALE);
    EXITS(0, BUILD "k.cu && printf '\\177' | dd of=$(ls cache/k/*/*) bs=1 seek=%d conv=notrunc",
          IMAGE_SIZE_AT + 5);
    CONTAINS(EXITS(1, LIMITED "kjit inspect cache/k/*/*").err, "damaged");
    CONTAINS(EXITS(1, LIMITED "kjit cache verify").out, "damaged");
    CONTAINS(EXITS(1, LIMITED BUILD "--from cache").err, "damaged");
    PRINTS("built k compute_80 (k.cu)\n", BUILD "k.cu");
}

TEST(a_flag_for_another_kind_of_output_is_obeyed_or_refused) {
    test_write("k.cu", SCALE);
    for (int i = 0; i < 2; i++)
        ck_assert_str_eq(EXITS(0, "kjit build k.cu --arch sm_90 -cubin -o k.cubin").err, "");
    PRINTS("ELF", "head -c 4 k.cubin | tail -c 3");
    EXITS(0, BUILD "k.cu --ptx -o k.ptx");
    ck_assert_str_eq(test_read("k.ptx"), EXITS(0, "kjit inspect k.cu --arch compute_80 --ptx").out);
    CONTAINS(EXITS(1, BUILD "k.cu -cubin -o new.cubin").err, "give a real architecture");
    CONTAINS(EXITS(2, BUILD "k.cu -ptx -o k.cu").err, "k.cu is not a .ptx file, so it stays");
    static const char *const REFUSED[] = {"-fatbin -o new", "-c -o new",          "-dc -o new",
                                          "-MD -o new",     "-cubin -ptx -o new", "-cubin"};
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++)
        CONTAINS(EXITS(2, BUILD "k.cu %s", REFUSED[i]).err,
                 "asks for a file that this command would not write");
    EXITS(2, "kjit header k.cu -ptx -o new");
    EXITS(1, "ls | grep new");
    EXITS(0, BUILD "k.cu -c -MD");
}

TEST(a_folder_that_an_include_path_lacks_stands_for_all_the_headers_under_it) {
    test_write("k.cu", "#include <cuda/std/array>\n" SCALE);
    const char *build = BUILD "k.cu $(seq -f -Ii/%g 200) --cache-dir c";
    EXITS(0, "mkdir -p $(seq -f i/%%g 200) && %s", build);
    ck_assert_int_lt(strtol(EXITS(0, "cat $(find c -name '*.kjit') | wc -c").out, NULL, 10), 500000);
    CONTAINS(EXITS(0, "%s", build).out, "cached");
    test_write("i/150/cuda/std/__cccl/compiler.h", "#error Shadowed\n");
    CONTAINS(EXITS(1, "%s", build).err, "Shadowed");
}
