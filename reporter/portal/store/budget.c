#include "reporter/portal/store/budget.h"

#include <malloc.h>
#include <pthread.h>
#include <stdint.h>

enum { BUDGET = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static size_t taken;
static uint64_t tickets, serving; /* first come, first served: small reports starve no large one */

void pm_budget_take(size_t bytes)
{
    pthread_mutex_lock(&lock);
    uint64_t ticket = tickets++;
    while (ticket != serving || (taken > 0 && taken + bytes > BUDGET))
        pthread_cond_wait(&changed, &lock);
    serving++;
    taken += bytes;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void pm_budget_give_back(size_t bytes)
{
    /* Return the memory now: the next large tree may be built in another of malloc's arenas. */
    if (bytes >= BUDGET / 2)
        malloc_trim(0);
    pthread_mutex_lock(&lock);
    taken -= bytes;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}
