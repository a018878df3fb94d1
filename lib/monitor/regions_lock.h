/* Keeps the writers of a region apart.
 *
 * An atomic instruction costs as much as a counter read, and most programs use regions from one
 * thread. So the first thread writes alone, with plain stores, until a second one wants to. That
 * one takes the privilege away for good, and pays for the missing fences with one membarrier(2). */
#ifndef PM_REGIONS_LOCK_H
#define PM_REGIONS_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

extern struct pm_sole_writer {
    void *_Atomic thread; /* NULL if there is none */
    atomic_bool writing;
} pm_sole_writer;

/* Gives the calling thread the privilege, if the kernel can take it away again. */
void pm_regions_privilege(void);
void pm_regions_end_privilege(void);

void pm_region_lock(int index);
void pm_region_unlock(int index);

static inline void *pm_thread_pointer(void)
{
#if defined(__x86_64__) /* GCC has the built-in there only from 11 on */
    void *self;
    __asm__("mov %%fs:0, %0" : "=r"(self));
    return self;
#else
    return __builtin_thread_pointer();
#endif
}

static inline void pm_regions_release(void)
{
    atomic_store_explicit(&pm_sole_writer.writing, false, memory_order_release);
}

/* Takes all regions until pm_regions_release, if this thread has the privilege. */
static inline bool pm_regions_claim(void)
{
    void *self = pm_thread_pointer();

    if (__builtin_expect(atomic_load_explicit(&pm_sole_writer.thread, memory_order_relaxed) != self,
                         0))
        return false;
    atomic_store_explicit(&pm_sole_writer.writing, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (__builtin_expect(atomic_load_explicit(&pm_sole_writer.thread, memory_order_relaxed) == self,
                         1))
        return true;
    pm_regions_release();
    return false;
}

#pragma GCC visibility pop

#endif
