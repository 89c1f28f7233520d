// Takes the worker program from the application's hands to a server that has nothing of the application's.
// It is run as `kjit-worker start APPLICATION OWNER ARGUMENT`, and runs itself again with `serve`, since
// address randomisation can be turned off only for the next program.
#include "worker/server.h"

#include "worker/protocol.h"

#include <dirent.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const unsigned long ASK_PERSONALITY = 0xffffffff;

void kjit_close_above(int last) {
    DIR *open_files = opendir("/proc/self/fd");
    if (!open_files) return;
    for (const struct dirent *entry; (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > last && fd != dirfd(open_files)) close(fd);
    }
    closedir(open_files);
}

// The thread that started it may be pinned to one of the application's cores.
static void widen_affinity(pid_t application) {
    cpu_set_t ours, theirs;
    if (sched_getaffinity(0, sizeof ours, &ours) != 0 ||
        sched_getaffinity(application, sizeof theirs, &theirs) != 0)
        return;
    CPU_OR(&ours, &ours, &theirs);
    sched_setaffinity(0, sizeof ours, &ours);
}

static void settle_limits(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    umask(077);
}

static int start(char **argv) {
    kjit_close_above(STDERR_FILENO);
    pid_t child = fork();
    if (child != 0) return child < 0;
    widen_affinity((pid_t)strtol(argv[2], NULL, 10));
    settle_limits();
    if (chdir("/") != 0) return 1;
    personality((unsigned long)personality(ASK_PERSONALITY) | ADDR_NO_RANDOMIZE);
    argv[1] = "serve";
    execv("/proc/self/exe", argv);
    return 1;
}

int kjit_server_main(int argc, char **argv, const struct service *service) {
    if (argc != 5) return 2;
    if (strcmp(argv[1], "start") == 0) _exit(start(argv));
    pid_t self = getpid();
    prctl(PR_SET_NAME, WORKER_PROGRAM_NAME);
    kjit_packet_send(STDIN_FILENO, PACKET_HELLO, (struct bytes){(const char *)&self, sizeof self}, -1);
    int persona = personality(ASK_PERSONALITY);
    service->prepare(argv[4], persona != -1 && persona & ADDR_NO_RANDOMIZE);
    kjit_server_run(service, argv[3]);
    _exit(0);
}
