/* One thread's samples, which the kernel writes into a ring of shared memory. The thread gets no
 * signal, and the ring holds no file descriptor and is not passed on by fork. */
#ifndef PM_PROFILE_RING_H
#define PM_PROFILE_RING_H

#include <stdbool.h>
#include <sys/types.h>

#include "lib/profile/format.h"

enum { PM_RING_PERIODS = 5 }; /* between two readings: a third of what a ring holds */

struct pm_ring {
    struct perf_event_mmap_page *control; /* NULL while closed */
    size_t size;
};

/* Samples at the profile's period. On failure, puts the cause in its `reason`. */
bool pm_ring_open(struct pm_ring *ring, pid_t thread, struct pm_profile *profile);

/* Empties the ring, and counts its samples if `wanted`. Returns whether the thread has started
 * another. Not thread-safe, even for different rings. */
bool pm_ring_read(struct pm_ring *ring, struct pm_profile *profile, bool wanted);

void pm_ring_close(struct pm_ring *ring);

#endif
