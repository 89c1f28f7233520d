// Finds and watches the worker processes.
#include "worker/processes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

const char *test_endless_source(int variant) {
    const char *code = test_format("// %d\n#define A0\n", variant);
    for (int i = 1; i <= 40; i++) code = test_format("%s#define A%d A%d A%d\n", code, i, i - 1, i - 1);
    return test_format("%sA40\n", code);
}

kjit_status test_build(kjit_module_desc desc) {
    kjit_image *image;
    desc.arch = "compute_80";
    kjit_status status = kjit_image_build(&desc, &image);
    kjit_image_free(image);
    return status;
}

kjit_status test_build_small(int number) {
    char code[100];
    snprintf(code, sizeof code, "__global__ void k(int *out) { *out = %d; }", number);
    return test_build((kjit_module_desc){.code = code});
}

// Gives the size. NULs become newlines.
static size_t read_proc(const char *process, const char *file, char *text, size_t room) {
    char path[300];
    snprintf(path, sizeof path, "/proc/%s/%s", process, file);
    int fd = open(path, O_RDONLY);
    ssize_t size = fd < 0 ? 0 : read(fd, text, room - 1);
    if (fd >= 0) close(fd);
    for (ssize_t i = 0; i < size; i++)
        if (!text[i]) text[i] = '\n';
    text[size > 0 ? size : 0] = '\0';
    return size > 0 ? (size_t)size : 0;
}

static bool serves(const char *process, pid_t application) {
    char text[8192], wanted[300];
    snprintf(wanted, sizeof wanted, application ? "kjit-worker\nserve\n%d\n" : "kjit-worker\nserve\n",
             application);
    if (!read_proc(process, "cmdline", text, sizeof text) || strncmp(text, wanted, strlen(wanted)) != 0)
        return false;
    snprintf(wanted, sizeof wanted, "HOME=%s\n", getenv("HOME"));
    return read_proc(process, "environ", text, sizeof text) && strstr(text, wanted);
}

struct workers test_workers(pid_t application) {
    struct workers found = {0};
    DIR *all = opendir("/proc");
    ck_assert_ptr_nonnull(all);
    for (const struct dirent *entry; (entry = readdir(all));) {
        char text[1024], *fields[16] = {0};
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (!process || !serves(entry->d_name, application) ||
            !read_proc(entry->d_name, "stat", text, sizeof text))
            continue;
        char *rest = strrchr(text, ')') + 2;
        for (size_t i = 0; i < 16; i++) fields[i] = strsep(&rest, " ");
        // A worker leads its process group, and the server does not.
        if (strtol(fields[2], NULL, 10) != process) {
            found.server = process;
            continue;
        }
        found.count++;
        found.busy += *fields[0] != 'Z' && strtol(fields[11], NULL, 10) >= 10;
        found.one = process;
    }
    closedir(all);
    return found;
}

void test_forbid(int system_call) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)system_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}), 0);
}

int test_exit_code(pid_t child) {
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
