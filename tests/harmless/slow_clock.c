/* A clock that takes 5 microseconds to read. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    struct timespec first;
    long status = syscall(SYS_clock_gettime, clock_id, &first);

    do
        syscall(SYS_clock_gettime, clock_id, tp);
    while (clock_id == CLOCK_MONOTONIC && tp->tv_sec == first.tv_sec &&
           tp->tv_nsec - first.tv_nsec < 5000);
    return (int)status;
}
