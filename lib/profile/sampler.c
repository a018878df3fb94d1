#include "lib/profile/sampler.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lib/model/clock.h"
#include "lib/profile/asleep.h"
#include "lib/profile/ring.h"
#include "lib/profile/unwind.h"

enum {
    THREADS_MAX = 1024,
    READINGS_PER_SCAN = 16,
    PAUSE_MAX_NS = 50000000,
    BUSY_NS = 1000000, /* MPI's idle helper threads never use this much, and so get no ring */
    LATE_PERIODS = 100,
    FORK_TIMEOUT_S = 1,
    NS_PER_S = 1000000000,
    CLOSE_UNSHARED = 2, /* CLOSE_RANGE_UNSHARE, which older headers lack */
};

struct thread {
    pid_t id;
    bool listed, tried;
    int64_t idle_until_ns; /* of its CPU time */
    struct pm_ring ring;
};

static struct {
    pthread_mutex_t lock; /* held by the sampler except while it sleeps */
    pthread_cond_t wake;
    pthread_t self;
    _Atomic pthread_t forking; /* the thread that holds the lock across a fork */
    _Atomic pid_t process;
    pid_t self_id;
    bool stopping;
    struct pm_profile *profile;
    const struct pm_page *page;
    int64_t sampled_ns; /* of the rank's elapsed time, for its sleep */
    int count;
    struct thread threads[THREADS_MAX];
} sampler = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int64_t cpu_time_ns(pid_t thread)
{
    /* As pthread_getcpuclockid makes it, which needs a pthread_t. */
    clockid_t clock = (clockid_t)(~(unsigned)thread << 3 | 6);
    struct timespec time = {0};

    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
}

static void list(pid_t id, bool older)
{
    if (id <= 0 || id == sampler.self_id)
        return;
    for (int i = 0; i < sampler.count; i++) {
        if (sampler.threads[i].id == id) {
            sampler.threads[i].listed = true;
            return;
        }
    }
    if (sampler.count == THREADS_MAX)
        snprintf(sampler.profile->reason, sizeof sampler.profile->reason,
                 "at most %d threads of a rank are sampled at a time", THREADS_MAX);
    else
        sampler.threads[sampler.count++] = (struct thread){
            .id = id, .listed = true, .idle_until_ns = BUSY_NS + (older ? cpu_time_ns(id) : 0)};
}

static bool read_ring(struct thread *thread)
{
    return thread->ring.control &&
           pm_ring_read(&thread->ring, sampler.profile, sampler.page->elapsed & 1);
}

/* Without opendir, so that this thread never enters the program's allocator. */
static void scan(bool first)
{
    static _Alignas(struct dirent64) char entries[8192];
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    long size;

    if (folder < 0)
        return;
    for (int i = 0; i < sampler.count; i++)
        sampler.threads[i].listed = false;
    while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0)
        for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen)
            list(strtol(((struct dirent64 *)at)->d_name, NULL, 10), first);
    close(folder);
    for (int i = sampler.count - 1; i >= 0; i--) {
        /* A listing may skip a live thread while another one ends. */
        if (!sampler.threads[i].listed && !cpu_time_ns(sampler.threads[i].id)) {
            read_ring(&sampler.threads[i]);
            pm_ring_close(&sampler.threads[i].ring);
            sampler.threads[i] = sampler.threads[--sampler.count];
        }
    }
}

/* The lead's state at this moment stands for the time since the last reading. */
static void sample_sleep(void)
{
    const struct pm_page *page = sampler.page;
    int64_t period = sampler.profile->period_ns;
    double elapsed = pm_page_elapsed(page, pm_clock_read(page->run.clock));
    int64_t samples = ((int64_t)(elapsed * NS_PER_S) - sampler.sampled_ns) / period;

    sampler.sampled_ns += samples * period;
    /* A much longer time was a suspension, or this thread's own wait for a core. */
    if (samples > 0 && samples <= LATE_PERIODS && !(page->lanes[pm_page_lead(page)].mpi & 1))
        pm_asleep_sample(page->activity.lead_tid, (int)samples);
}

static void take_reading(bool scan_due)
{
    pm_unwind_refresh();
    sample_sleep();
    for (int i = 0; i < sampler.count; i++)
        scan_due |= read_ring(&sampler.threads[i]);
    if (scan_due)
        scan(false);
    for (int i = 0; i < sampler.count; i++) {
        struct thread *thread = &sampler.threads[i];

        if (!thread->tried && cpu_time_ns(thread->id) > thread->idle_until_ns) {
            thread->tried = true;
            pm_ring_open(&thread->ring, thread->id, sampler.profile);
        }
    }
}

static void sleep_between_readings(void)
{
    int64_t pause = (int64_t)PM_RING_PERIODS * sampler.profile->period_ns;
    struct timespec until;

    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += pause < PAUSE_MAX_NS ? pause : PAUSE_MAX_NS;
    until.tv_sec += until.tv_nsec / NS_PER_S;
    until.tv_nsec %= NS_PER_S;
    if (!sampler.stopping)
        pthread_cond_timedwait(&sampler.wake, &sampler.lock, &until);
}

static void *sample(void *unused)
{
#ifdef SYS_close_range
    /* A descriptor table of its own keeps this thread safe from the program's close and dup2. */
    syscall(SYS_close_range, 0, ~0U, CLOSE_UNSHARED);
#endif
    pthread_mutex_lock(&sampler.lock);
    sampler.self_id = syscall(SYS_gettid);
    scan(true);
    unsigned readings = 0;
    do {
        sleep_between_readings();
        take_reading(++readings % READINGS_PER_SCAN == 0);
    } while (!sampler.stopping);
    for (int i = 0; i < sampler.count; i++)
        pm_ring_close(&sampler.threads[i].ring);
    pthread_mutex_unlock(&sampler.lock);
    return unused;
}

/* Waits for the current reading, since a fork during one would leave the loader's lock taken in the
 * child. The wait is bounded, because the forking thread may hold the lock that the reading needs.
 */
static void before_fork(void)
{
    struct timespec until;

    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += FORK_TIMEOUT_S;
    if (sampler.process == getpid() && pthread_mutex_timedlock(&sampler.lock, &until) == 0)
        sampler.forking = pthread_self();
}

static void after_fork(void)
{
    if (!pthread_equal(sampler.forking, pthread_self()))
        return;
    sampler.forking = 0;
    pthread_mutex_unlock(&sampler.lock);
}

static int start_thread(void)
{
    pthread_condattr_t monotonic;
    sigset_t all, before;

    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&sampler.wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_atfork(before_fork, after_fork, after_fork);
    if (!error)
        error = pthread_create(&sampler.self, NULL, sample, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

bool pm_sampler_start(struct pm_profile *profile, const struct pm_page *page)
{
    struct thread *first = &sampler.threads[sampler.count++];

    sampler.profile = profile;
    sampler.page = page;
    profile->with_kernel = true;
    *first = (struct thread){.id = syscall(SYS_gettid), .tried = true};
    if (!pm_ring_open(&first->ring, first->id, profile))
        return false;
    if (start_thread() != 0) {
        pm_ring_close(&first->ring);
        profile->threads = 0;
        snprintf(profile->reason, sizeof profile->reason, "no thread could be started to sample");
        return false;
    }
    sampler.process = getpid();
    return true;
}

void pm_sampler_stop(void)
{
    if (sampler.process != getpid())
        return;
    sampler.process = 0;
    pthread_mutex_lock(&sampler.lock);
    sampler.stopping = true;
    pthread_cond_signal(&sampler.wake);
    pthread_mutex_unlock(&sampler.lock);
    pthread_join(sampler.self, NULL);
}
