#include "lib/openmp/runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <link.h>
#include <string.h>

#include "lib/model/hash.h"
#include "lib/preload/route.h"

enum { RUNTIMES = 64, CACHED = 1024, PAGE_BITS = 12 };

/* Not pointers, which would have to be relocated in every process. */
static const char names[PM_GOMP_FUNCTIONS][48] = {
#define PM_NAME(name, wrapper) #name,
    PM_GOMP_ENTRIES(PM_NAME) "omp_get_level", "omp_get_thread_num", "omp_get_num_threads"};

static struct pm_runtime runtimes[RUNTIMES];
static const struct pm_runtime *_Atomic only;

/* Maps a memory page (of code, or of an object's headers) to a runtime: page * RUNTIMES + index. */
static _Atomic uintptr_t cache[CACHED];
static _Atomic unsigned long long unloads;

static _Atomic uintptr_t *cache_entry(const void *address)
{
    return &cache[pm_hash_index((uintptr_t)address >> PAGE_BITS, CACHED)];
}

static const struct pm_runtime *recall(const void *address)
{
    uintptr_t answer = *cache_entry(address);

    return answer && answer / RUNTIMES == (uintptr_t)address >> PAGE_BITS
               ? &runtimes[answer % RUNTIMES]
               : NULL;
}

static void remember(const void *address, const struct pm_runtime *runtime)
{
    *cache_entry(address) = ((uintptr_t)address >> PAGE_BITS) * RUNTIMES + (runtime - runtimes);
}

/* Another library may now lie where an unloaded one did. */
static int forget_if_unloaded(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (object->dlpi_subs != unloads) {
        for (int i = 0; i < CACHED; i++)
            atomic_store_explicit(&cache[i], 0, memory_order_relaxed);
        unloads = object->dlpi_subs;
    }
    return 1;
}

/* The address of an object's program headers identifies it. */
static const void *object_of(const void *address)
{
    struct dl_phdr_info object;

    return pm_object_at(address, &object) ? object.dlpi_phdr : address;
}

/* Threads that race here fill the same entry with the same values. */
static const struct pm_runtime *look_up(const void *code)
{
    bool for_all, unused;
    void *barrier = pm_find_definition(names[PM_GOMP_barrier], code, &for_all);

    for (struct pm_runtime *runtime = runtimes; barrier && runtime < runtimes + RUNTIMES;
         runtime++) {
        void *held = NULL;

        if (!atomic_compare_exchange_strong(&runtime->functions[PM_GOMP_barrier], &held, barrier) &&
            held != barrier)
            continue;
        if (runtime->functions[PM_GOMP_FUNCTIONS - 1])
            return runtime;
        pm_open_object(barrier); /* it stays, so these addresses hold for good */
        void *llvm = pm_find_definition("__kmpc_barrier", barrier, &unused);
        runtime->has_ompt = llvm && object_of(llvm) == object_of(barrier);
        runtime->for_all = for_all;
        for (int i = PM_GOMP_barrier + 1; i < PM_GOMP_FUNCTIONS; i++)
            runtime->functions[i] = pm_find_definition(names[i], code, &unused);
        return runtime;
    }
    return NULL;
}

static bool in_region(const struct pm_runtime *runtime)
{
    int (*level)(void) = (int (*)(void))runtime->functions[PM_omp_get_level];

    return level && level() > 0;
}

static int count_runtimes(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)size;
    *(int *)count +=
        fnmatch("lib?([gi])omp?(5)[-.]*", basename(object->dlpi_name), FNM_EXTMATCH) == 0;
    return 0;
}

/* Finds the runtime of a thread in a parallel region without dlsym, which could deadlock. That is
 * possible if only one is loaded, or if a tail call has made the runtime itself the caller. */
static const struct pm_runtime *deduce(const void *object)
{
    int loaded = 0;

    dl_iterate_phdr(count_runtimes, &loaded);
    for (const struct pm_runtime *runtime = runtimes; runtime < runtimes + RUNTIMES; runtime++)
        if (runtime->functions[PM_GOMP_FUNCTIONS - 1] && in_region(runtime) &&
            (loaded == 1 || object == object_of(runtime->functions[PM_GOMP_barrier])))
            return runtime;
    return NULL;
}

const struct pm_runtime *pm_runtime_of(const void *code)
{
    const struct pm_runtime *runtime = only;

    /* Inside a region, the cache was checked as it started. */
    if (runtime || ((runtime = recall(code)) && in_region(runtime)))
        return runtime;
    dl_iterate_phdr(forget_if_unloaded, NULL);
    if ((runtime = recall(code)))
        return runtime;

    const void *object = object_of(code);
    int cause = errno;
    if ((runtime = recall(object)) || (runtime = deduce(object)) || (runtime = look_up(code))) {
        remember(code, runtime);
        remember(object, runtime);
        if (runtime->for_all)
            only = runtime;
    }
    errno = cause;
    return runtime;
}

void *pm_runtime_function(const struct pm_runtime *runtime, enum pm_gomp_entry entry,
                          const void *code)
{
    bool for_all;

    return runtime ? runtime->functions[entry] : pm_find_definition(names[entry], code, &for_all);
}
