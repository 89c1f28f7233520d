// How many compiles run at once.
#include "worker/processes.h"

#include "worker/slots.h"

#include <signal.h>
#include <unistd.h>

#define GIB ((uint64_t)1 << 30)

static struct limits read_fake(const char *groups) {
    test_write("root/proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   67108864 kB\n");
    test_write("root/proc/self/cgroup", groups);
    return kjit_limits_read("root");
}

TEST(the_tightest_group_above_the_process_binds_it) {
    ck_assert_uint_eq(read_fake("0::/job/step\n").free_bytes, 64 * GIB);
    ck_assert_uint_eq(read_fake("0::/job/step\n").quota, SIZE_MAX);
    test_write("root/sys/fs/cgroup/job/cpu.max", "250000 100000\n");
    test_write("root/sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
    test_write("root/sys/fs/cgroup/job/memory.max", "max\n");
    test_write("root/sys/fs/cgroup/job/step/memory.max", "4294967296\n");
    test_write("root/sys/fs/cgroup/job/step/memory.current", "3221225472\n");
    test_write("root/sys/fs/cgroup/job/step/memory.stat",
               "anon 5\ninactive_file 1073741824\nactive_file 0\n");
    struct limits limits = read_fake("0::/job/step\n");
    ck_assert_uint_eq(limits.quota, 3);
    ck_assert_uint_eq(limits.free_bytes, 2 * GIB);
}

TEST(a_container_with_the_first_version_of_groups_has_its_own_at_the_top) {
    test_write("root/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
    test_write("root/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    test_write("root/sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n");
    struct limits limits =
        read_fake("5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n0::/\n");
    ck_assert_uint_eq(kjit_limits_cores(&limits), 1);
    ck_assert_uint_eq(limits.free_bytes, GIB);
}

// Of a machine that no other test has: its cores do not exist.
static int slots_given(size_t cores, size_t quota, uint64_t free_bytes) {
    struct limits limits = {.quota = quota,
                            .free_bytes = free_bytes,
                            .quota_group = (uint64_t)getpid(),
                            .memory_group = (uint64_t)getpid()};
    struct slots slots[20];
    struct slot_line line = {0};
    int count = 0;
    for (size_t i = 0; i < cores; i++) CPU_SET(CPU_SETSIZE - 1 - i, &limits.cpus);
    while (count < 20 && kjit_slots_take(&line, &limits, true, &slots[count])) count++;
    for (int i = 0; i < count; i++) kjit_slots_release(&slots[i]);
    kjit_slot_line_leave(&line);
    return count;
}

TEST(a_job_needs_a_core_and_time_and_memory) {
    ck_assert_int_eq(slots_given(8, SIZE_MAX, 64 * GIB), 8);
    ck_assert_int_eq(slots_given(8, 3, 64 * GIB), 3);
    ck_assert_int_eq(slots_given(8, SIZE_MAX, GIB), 2);
    ck_assert_int_eq(slots_given(8, SIZE_MAX, 0), 1);
}

static void pin_to_one_core(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
}

static int workers_for_endless_jobs(int expected) {
    kjit_module_desc descs[6];
    kjit_task *task;
    for (int i = 0; i < 6; i++)
        descs[i] = (kjit_module_desc){.code = test_endless_source(i), .arch = "sm_80"};
    OK(kjit_images_start(descs, 6, &task));
    AWAIT(test_workers(getpid()).busy >= expected);
    int count = test_workers(getpid()).count;
    kjit_task_free(task);
    return count;
}

TEST(the_affinity_is_the_default_and_the_variable_overrides_it) {
    pin_to_one_core();
    ck_assert_int_eq(workers_for_endless_jobs(1), 1);
    setenv("KJIT_JOBS", "3", 1);
    ck_assert_int_eq(workers_for_endless_jobs(3), 3);
}

TEST(ranks_on_one_core_take_turns) {
    enum { RANKS = 64 };
    pid_t ranks[RANKS];
    pin_to_one_core();
    for (int i = 0; i < RANKS; i++)
        if ((ranks[i] = fork()) == 0) _exit(test_build((kjit_module_desc){.code = test_endless_source(i)}));
    AWAIT(test_workers(ranks[RANKS - 1]).server && test_workers(0).busy);
    int count = test_workers(0).count;
    for (int i = 0; i < RANKS; i++) kill(ranks[i], SIGKILL), test_exit_code(ranks[i]);
    // One more may start every five seconds, in case the holder of the core is stopped.
    ck_assert_int_le(count, 4);
    AWAIT(!test_workers(0).server);
}
