#include "lib/monitor/thread.h"

#include <pthread.h>
#include <sys/mman.h>

#include "lib/monitor/peers.h"

struct pm_thread pm_first_thread;
static struct pm_thread *_Atomic threads;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t ending;
static bool can_reuse;

/* From the kernel rather than malloc, so that only the parts in use take memory. */
static void *zeroed(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static struct pm_thread *become(struct pm_thread *thread)
{
    popmeter_preload_lane = thread ? thread->lane : NULL;
    return popmeter_preload_thread = thread;
}

static void give_back(void *state)
{
    struct pm_thread *thread = state;

    become(NULL);
    popmeter_preload_note.ready = false;
    if (thread->frame) /* cancelled inside a call, which may hold MPI's locks for good */
        return;
    pthread_mutex_lock(&lock);
    thread->taken = false;
    pthread_mutex_unlock(&lock);
}

static void enlist(struct pm_thread *thread, struct pm_lane *lane)
{
    thread->lane = lane;
    thread->sites = pm_rank.page->sites;
    thread->next_mark = UINT64_MAX;
    thread->next = threads;
    threads = thread;
}

void pm_threads_start(void)
{
    can_reuse = pthread_key_create(&ending, give_back) == 0;
    pm_first_thread.initializing = pm_first_thread.taken = true;
    enlist(&pm_first_thread, &pm_rank.page->lanes[0]);
    pm_rank.page->lanes_used = 1;
    become(&pm_first_thread);
}

static struct pm_thread *make_thread(void)
{
    struct pm_page *page = pm_rank.page;
    bool room = page->lanes_used < PM_LANES - 1;
    struct with_lane {
        struct pm_thread thread;
        struct pm_lane lane;
    } *made = zeroed(room ? sizeof made->thread : sizeof *made);

    if (!made)
        return NULL;
    enlist(&made->thread, room ? &page->lanes[page->lanes_used++] : &made->lane);
    return &made->thread;
}

struct pm_thread *pm_thread_adopt(void)
{
    pthread_mutex_lock(&lock);
    struct pm_thread *thread = threads;
    while (thread && thread->taken)
        thread = thread->next;
    if (thread || (thread = make_thread()))
        thread->taken = true;
    pthread_mutex_unlock(&lock);

    if (!thread)
        pm_warn("out of memory: a thread's calls are not counted");
    else if (can_reuse)
        pthread_setspecific(ending, thread);
    return become(thread);
}

struct pm_thread *pm_idle_thread(void)
{
    if (!pm_rank.measuring)
        return NULL;
    struct pm_thread *thread =
        popmeter_preload_thread ? popmeter_preload_thread : pm_thread_adopt();
    return thread && !thread->frame ? thread : NULL;
}

bool pm_is_initializing_thread(void)
{
    return popmeter_preload_thread == &pm_first_thread;
}

struct pm_thread *pm_threads(void)
{
    return threads;
}

static void add_lane(struct pm_lane *into, const struct pm_lane *from)
{
    for (int i = 0; i < PM_SLOTS; i++) {
        const struct pm_counter *counter = &from->counters[i];
        if (!counter->count)
            continue;
        into->counters[i].count += counter->count;
        into->counters[i].ticks += counter->ticks;
        into->counters[i].bytes += counter->bytes;
        if (counter->longest > into->counters[i].longest)
            into->counters[i].longest = counter->longest;
    }
    for (int kind = 0; kind < PM_TRAFFIC_KINDS; kind++)
        for (int bin = 0; bin < PM_SIZE_BINS; bin++)
            into->sizes[kind][bin] += from->sizes[kind][bin];
    for (int i = 0; i < PM_PEERS; i++)
        if (from->peers[i].key)
            pm_peer_add(into, from->peers[i].key, from->peers[i].bytes, from->peers[i].messages);
    into->sent_bytes += from->sent_bytes;
    into->untimed_polls += from->untimed_polls;
}

void pm_threads_fold(void)
{
    struct pm_page *page = pm_rank.page;

    for (struct pm_thread *thread = threads; thread; thread = thread->next) {
        if ((uintptr_t)thread->lane - (uintptr_t)page < sizeof *page)
            continue;
        add_lane(&page->lanes[PM_LANES - 1], thread->lane);
        page->lanes_used = PM_LANES;
    }
}
