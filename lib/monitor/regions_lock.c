#include "lib/monitor/regions_lock.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lib/model/page.h"

enum { SPINS = 200 };

struct pm_sole_writer pm_sole_writer;
static atomic_bool locks[PM_REGIONS + 1];

static long fence_all_threads(int command)
{
    int cause = errno;
    long result = syscall(SYS_membarrier, command, 0, 0);

    errno = cause;
    return result;
}

void pm_regions_privilege(void)
{
    long commands = fence_all_threads(MEMBARRIER_CMD_QUERY);

    if (commands > 0 && commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED)
        pm_sole_writer.thread = pm_thread_pointer();
}

/* It sleeps rather than yields, so that a holder of a lower priority on the same core can run. */
static void wait_while(atomic_bool *held)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (int spins = 0; *held;)
        if (spins < SPINS)
            spins++;
        else
            nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    pthread_setcancelstate(cancel_state, NULL);
}

/* After the fence, the first thread has either shown that it writes or will see that it may not. */
static void take_privilege_away(void)
{
    void *first = atomic_exchange(&pm_sole_writer.thread, NULL);

    if (!first || first == pm_thread_pointer())
        return;
    fence_all_threads(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    fence_all_threads(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    wait_while(&pm_sole_writer.writing);
}

void pm_regions_end_privilege(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, take_privilege_away);
}

void pm_region_lock(int index)
{
    if (pm_sole_writer.thread != pm_thread_pointer())
        pm_regions_end_privilege();
    while (atomic_exchange_explicit(&locks[index], true, memory_order_acquire))
        wait_while(&locks[index]);
}

void pm_region_unlock(int index)
{
    atomic_store_explicit(&locks[index], false, memory_order_release);
}
