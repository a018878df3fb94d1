#include "reporter/portal/watchdog.h"

#include <pthread.h>
#include <stddef.h>
#include <sys/socket.h>

#include "reporter/base/seconds.h"

/* A dropped connection keeps its place until its thread has ended, so room is made early. */
enum { CROWDED = PM_CONNECTIONS_MAX / 2 };

static struct pm_watched {
    enum { FREE, WAITING, BUSY, DROPPED } state;
    int socket;
    double since;
} places[PM_CONNECTIONS_MAX];
static struct pm_watchdog_counts counts;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The connection's own thread then reads the end of the stream, and cleans up. */
static void drop(struct pm_watched *watched)
{
    shutdown(watched->socket, SHUT_RDWR);
    watched->state = DROPPED;
    counts.dropped++;
}

struct pm_watched *pm_watchdog_add(int socket)
{
    struct pm_watched *added = NULL, *longest = NULL;
    int waiting = 0;

    pthread_mutex_lock(&lock);
    for (struct pm_watched *place = places; place < places + PM_CONNECTIONS_MAX; place++) {
        if (place->state == FREE)
            added = place;
        if (place->state == WAITING && (!longest || place->since < longest->since))
            longest = place;
        waiting += place->state == WAITING;
    }
    if (longest && waiting >= CROWDED)
        drop(longest);
    if (added) {
        *added = (struct pm_watched){WAITING, socket, pm_monotonic_seconds()};
        counts.open++;
    }
    pthread_mutex_unlock(&lock);
    return added;
}

void pm_watchdog_remove(struct pm_watched *watched)
{
    if (!watched)
        return;
    pthread_mutex_lock(&lock);
    watched->state = FREE;
    counts.open--;
    pthread_mutex_unlock(&lock);
}

void pm_watchdog_set_waiting(struct pm_watched *watched, bool waiting)
{
    pthread_mutex_lock(&lock);
    if (watched && watched->state != DROPPED) {
        watched->state = waiting ? WAITING : BUSY;
        watched->since = pm_monotonic_seconds();
    }
    pthread_mutex_unlock(&lock);
}

void pm_watchdog_sweep(double timeout_seconds)
{
    double overdue = pm_monotonic_seconds() - timeout_seconds;

    pthread_mutex_lock(&lock);
    for (struct pm_watched *place = places; place < places + PM_CONNECTIONS_MAX; place++)
        if (place->state == WAITING && place->since < overdue)
            drop(place);
    pthread_mutex_unlock(&lock);
}

struct pm_watchdog_counts pm_watchdog_counts(void)
{
    pthread_mutex_lock(&lock);
    struct pm_watchdog_counts now = counts;
    pthread_mutex_unlock(&lock);
    return now;
}
