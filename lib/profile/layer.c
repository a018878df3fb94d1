/* The layer behind `popmeter run --profile`. */
#include "lib/monitor/layer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "lib/profile/gather.h"
#include "lib/profile/sampler.h"
#include "lib/profile/unwind.h"

enum {
    /* The golden ratio keeps the samples out of step with loops that take a round time. */
    PERIOD_NS = 2618034,
    RATE_MAX = 5000,
    RECORD_BYTES = sizeof(struct pm_profile) + PM_PROFILE_PATHS +
                   PM_PROFILE_NODES * sizeof(struct pm_stack_node),
};

static const struct pm_layer_host *monitor;
static struct pm_tree tree;

static uint32_t period_ns(void)
{
    const char *setting = getenv("POPMETER_PROFILE");
    char *end;

    if (!setting || pm_switch_is_on(setting, false))
        return PERIOD_NS;
    long rate = strtol(setting, &end, 10);
    if (!end[strspn(end, " \t\r\n")] && rate > 1 && rate <= RATE_MAX)
        return 1000000000 / rate;
    if (monitor->page->rank == 0)
        monitor->warn("POPMETER_PROFILE takes on, off or 2 to %d samples a second; using on",
                      RATE_MAX);
    return PERIOD_NS;
}

/* The blocks are allocated now, so that a full file system cannot become SIGBUS later. */
static void *map_new_file(const char *name, size_t size)
{
    struct rlimit limit;
    void *memory = MAP_FAILED;

    /* Growing a file past this limit would end the program with SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
        errno = EFBIG;
        return NULL;
    }
    int file = openat(monitor->run_dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return NULL;
    int error = posix_fallocate(file, 0, size);
    if (!error)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    error = error ? error : errno;
    close(file);
    if (memory != MAP_FAILED)
        return memory;
    unlinkat(monitor->run_dir, name, 0);
    errno = error;
    return NULL;
}

static int start(const struct pm_layer_host *host)
{
    char name[32];

    monitor = host;
    snprintf(name, sizeof name, "%d" PM_PROFILE_SUFFIX, host->page->rank);
    struct pm_profile *profile = map_new_file(name, RECORD_BYTES);
    if (!profile) {
        host->warn("no profile: cannot make its file in the page directory: %s", strerror(errno));
        return -1;
    }
    pm_tree_start(&tree, profile, RECORD_BYTES, PM_PROFILE_PATHS);
    profile->rank = host->page->rank;
    profile->period_ns = period_ns();
    pm_unwind_start(&tree, (uintptr_t)host->warn);
    /* A rank that cannot sample stays in, so that the report gives its reason. */
    if (!pm_sampler_start(profile, host->page) && profile->rank == 0)
        host->warn("no profile: %s", profile->reason);
    profile->magic = PM_PROFILE_MAGIC;
    return 0;
}

static void finish(pm_reduce *reduce)
{
    /* Static, because a rank that failed to allocate it could not take part. */
    static _Alignas(8) char data[PM_GATHER_BYTES];

    pm_gather_fill(data, tree.profile, monitor->page->run.world_size);
    if (reduce(data, sizeof data, pm_gather_merge) != 0 || monitor->page->rank != 0)
        return;
    size_t size = pm_gather_pack(data);
    void *file = map_new_file(PM_PROFILE_GATHERED, size);
    if (file)
        munmap(memcpy(file, data, size), size);
    else
        monitor->warn("the profile covers one node only: %s", strerror(errno));
}

__attribute__((visibility("default"))) const struct pm_layer popmeter_layer = {
    .start = start,
    .stop = pm_sampler_stop,
    .finish = finish,
};
