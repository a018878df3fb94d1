#include "lib/monitor/count/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/model/clock.h"

struct pm_cpu_usage pm_read_cpu_usage(void)
{
    struct rusage usage;
    int cause = errno;
    /* First, because the scheduler tends to preempt on return from the other two calls. */
    int64_t wall_ns = pm_clock_ns(CLOCK_MONOTONIC);
    int64_t sleeps = getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : -1;

    errno = cause;
    return (struct pm_cpu_usage){wall_ns, pm_clock_ns(CLOCK_THREAD_CPUTIME_ID), sleeps};
}

struct pm_task pm_own_task(void)
{
    struct pm_task task = {.tid = (int)syscall(SYS_gettid)};

    pthread_getcpuclockid(pthread_self(), &task.cpu_clock);
    return task;
}

int64_t pm_task_cpu_ns(struct pm_task task)
{
    struct timespec time = {0};
    int cause = errno;

    clock_gettime(task.cpu_clock, &time);
    errno = cause;
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static uint64_t ns_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

bool pm_read_usage(struct pm_usage *usage)
{
    struct rusage thread, process, children;
    struct timespec cpu;
    int cause = errno;
    bool told = clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu) == 0 &&
                getrusage(RUSAGE_THREAD, &thread) == 0 && getrusage(RUSAGE_SELF, &process) == 0;

    if (told) {
        /* The children's time matters only for a sleep, which may have been a wait for them. */
        if (usage->sleeps != (uint64_t)thread.ru_nvcsw &&
            getrusage(RUSAGE_CHILDREN, &children) == 0)
            usage->children_ns = ns_of(children.ru_utime) + ns_of(children.ru_stime);
        usage->cpu_ns = (uint64_t)cpu.tv_sec * 1000000000 + (uint64_t)cpu.tv_nsec;
        usage->kernel_ns = ns_of(thread.ru_stime);
        usage->sleeps = (uint64_t)thread.ru_nvcsw;
        usage->process_ns = ns_of(process.ru_utime) + ns_of(process.ru_stime);
        usage->others_preempted = (uint64_t)(process.ru_nivcsw - thread.ru_nivcsw);
    }
    errno = cause;
    return told;
}

/* Files are used through syscall(), because libc's open, read and close are points of cancellation,
 * and tools that watch a program's I/O wrap them. */
static _Atomic uint64_t own_bytes, own_reads;

void pm_proc_open(struct pm_proc_file *file, int tid, const char *name)
{
    char path[64];
    struct stat status;
    int cause = errno;

    if (tid)
        snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, name);
    else
        snprintf(path, sizeof path, "/proc/self/%s", name);
    *file =
        (struct pm_proc_file){.fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)};
    if (file->fd >= 0 && syscall(SYS_fstat, file->fd, &status) == 0) {
        file->device = status.st_dev;
        file->inode = status.st_ino;
    }
    errno = cause;
}

void pm_proc_read(const struct pm_proc_file *file, char *text, size_t size)
{
    int cause = errno;
    long length = file->fd < 0 ? -1 : syscall(SYS_pread64, file->fd, text, size - 1, 0L);

    if (length >= 0) {
        own_bytes += (uint64_t)length;
        own_reads++;
    }
    text[length > 0 ? length : 0] = 0;
    errno = cause;
}

void pm_proc_close(struct pm_proc_file *file)
{
    struct stat status;
    int cause = errno;

    if (file->fd >= 0 && syscall(SYS_fstat, file->fd, &status) == 0 &&
        status.st_dev == file->device && status.st_ino == file->inode)
        syscall(SYS_close, file->fd);
    file->fd = -1;
    errno = cause;
}

struct pm_io_counts pm_proc_own_io(void)
{
    return (struct pm_io_counts){
        .calls = {[PM_IO_READ_BYTES] = own_bytes, [PM_IO_READS] = own_reads}};
}

bool pm_task_is_asleep(struct pm_task task)
{
    char text[64] = ""; /* "TID (NAME) STATE ...", with a name of at most 15 bytes */
    struct pm_proc_file file;

    pm_proc_open(&file, task.tid, "stat");
    pm_proc_read(&file, text, sizeof text);
    pm_proc_close(&file);
    const char *name_end = strrchr(text, ')');
    return name_end && strncmp(name_end, ") S", 3) == 0;
}
