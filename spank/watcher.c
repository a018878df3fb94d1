/* The plugin's one thread in slurmstepd, for what Slurm has no callback. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "reporter/base/seconds.h"
#include "spank/plugin.h"

static struct {
    int stop;
    pid_t owner; /* the process that has the thread; 0 if there is none */
    pthread_t thread;
} watcher = {.stop = -1};

static void *watch(void *unused)
{
    int woken;

    do {
        double due = fmin(fmin(pm_suspensions_look(), pm_meter_look()), pm_collector_look());
        woken = poll(&(struct pollfd){watcher.stop, POLLIN, 0}, 1, pm_milliseconds_until(due));
    } while (woken == 0 || (woken < 0 && errno == EINTR));
    return unused;
}

/* The thread blocks all signals, so that it takes none that are meant for slurmstepd. */
static int start_thread(void)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&watcher.thread, NULL, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return cause ? -1 : 0;
}

int pm_watcher_start(struct pm_error *error)
{
    if ((watcher.stop = eventfd(0, EFD_CLOEXEC)) < 0 || start_thread() < 0)
        return pm_fail(error, "cannot start a thread to watch the step: %m");
    watcher.owner = getpid();
    return 0;
}

void pm_watcher_stop(void)
{
    if (watcher.owner == getpid() && eventfd_write(watcher.stop, 1) == 0)
        pthread_join(watcher.thread, NULL);
    if (watcher.stop >= 0)
        close(watcher.stop);
    watcher.owner = 0;
    watcher.stop = -1;
}
