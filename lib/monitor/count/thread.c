#include "lib/monitor/count/thread.h"

#include <pthread.h>
#include <sys/mman.h>

#include "lib/monitor/count/shared.h"

struct pm_thread pm_first_thread;

static struct {
    struct pm_thread *_Atomic head;
    pthread_mutex_t lock;
    pthread_key_t exit_key;
    bool has_exit_key;
} threads = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct pm_thread *set_self(struct pm_thread *thread)
{
    popmeter_preload_lane = thread ? thread->lane : NULL;
    return popmeter_preload_thread = thread;
}

static void on_thread_exit(void *state)
{
    struct pm_thread *thread = state;

    set_self(NULL);
    if (thread->number < PM_LANES)
        pm_leads_leave(&pm_counting.leads, thread->number);
    thread->has_joined = false;
    thread->quick_until = thread->due = thread->review_due = 0;
    /* The thread ended inside a call. No call can be nested below address 1, so the next thread to
     * use this state abandons that call. Its stopwatch must not run on until then. */
    if (thread->frame)
        thread->frame = 1;
    if (pm_rank.measuring && thread->lane->mpi & 1)
        pm_toggle_watch(thread->lane, thread->lane->entered);
    pthread_mutex_lock(&threads.lock);
    thread->in_use = false;
    pthread_mutex_unlock(&threads.lock);
}

static struct pm_thread *add_to_list(struct pm_thread *thread, unsigned number,
                                     struct pm_lane *private_lane)
{
    thread->number = number;
    thread->lane = number < PM_LANES ? &pm_rank.page->lanes[number] : private_lane;
    thread->next = threads.head;
    threads.head = thread;
    return thread;
}

void pm_threads_start(void)
{
    threads.has_exit_key = pthread_key_create(&threads.exit_key, on_thread_exit) == 0;
    pm_first_thread.in_use = true;
    pm_rank.page->lanes_used = 1;
    set_self(add_to_list(&pm_first_thread, 0, NULL));
}

/* A thread that finds no lane free in the page gets a private one. The memory is from mmap, so only
 * the parts in use become resident. */
static struct pm_thread *create_state(void)
{
    struct pm_page *page = pm_rank.page;
    bool room = page->lanes_used < PM_LANES - 1;
    struct {
        struct pm_thread thread;
        struct pm_lane lane;
    } *made = mmap(NULL, room ? sizeof made->thread : sizeof *made, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (made == MAP_FAILED)
        return NULL;
    return add_to_list(&made->thread, room ? page->lanes_used++ : PM_LANES, &made->lane);
}

struct pm_thread *pm_thread_self(void)
{
    if (popmeter_preload_thread)
        return popmeter_preload_thread;
    pthread_mutex_lock(&threads.lock);
    struct pm_thread *thread = threads.head;
    while (thread && thread->in_use)
        thread = thread->next;
    if (thread || (thread = create_state()))
        thread->in_use = true;
    pthread_mutex_unlock(&threads.lock);

    if (!thread)
        pm_warn("out of memory: a thread's calls are not counted");
    else if (threads.has_exit_key)
        pthread_setspecific(threads.exit_key, thread);
    return set_self(thread);
}

struct pm_thread *pm_thread_outside_mpi(void)
{
    struct pm_thread *thread = pm_rank.measuring ? pm_thread_self() : NULL;

    return thread && !thread->frame ? thread : NULL;
}

struct pm_thread *pm_threads(void)
{
    return threads.head;
}
