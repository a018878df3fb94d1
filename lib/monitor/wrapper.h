/* What the generated wrappers are made of. */
#ifndef PM_WRAPPER_H
#define PM_WRAPPER_H

#include "lib/monitor/poll.h"
#include "lib/monitor/repeat.h"

/* Side by side, and each in as few cache lines as it can be. */
#define PM_HOT __attribute__((hot, aligned(64)))

/* Where they start within a page decides whether they and MPI's own code evict each other from the
 * cache of decoded instructions, which on some AMD processors costs up to 15 ns a call. This start
 * is the middle of the best range for Debian's MPICH, found by running the `monitor` benchmark with
 * each. */
#if defined(__x86_64__)
__asm__(".pushsection .text.hot, \"ax\"\n.p2align 12\n.skip 1920\n.popsection");
#endif

extern __attribute__((visibility("hidden"))) const pm_function pm_timed_wrappers[PM_CALLS][2];

#endif
