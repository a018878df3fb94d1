/* Tells a call that is made inside an unfinished one from a call that follows an exception or a
 * longjmp out of it. Both can be deeper on the stack, and what the old frame holds proves nothing:
 * it may be stale or unmapped. So the chain of callers is unwound from the new call upwards.
 *
 * Each library that links this looks for its own wrappers. */
#ifndef PM_NESTING_H
#define PM_NESTING_H

#include <stdbool.h>
#include <stdint.h>

#include "lib/preload/preload.h"

#pragma GCC visibility push(hidden)

enum { PM_NESTING_SET_BITS = 6, PM_NESTING_WAYS = 4 };

/* One thread's cache of the calls that were found nested, at first all zeros. Unwinding takes
 * microseconds, and with another PMPI tool behind the monitor every call has a nested one. */
struct pm_nesting {
    uint64_t hashes[1 << PM_NESTING_SET_BITS][PM_NESTING_WAYS];
    uint32_t hits, insertions;
};

/* Whether the wrapper at the frame `outer` is among the callers of the function at `frame`. A frame
 * is the function's canonical frame address, and is never read. False also for a wrapper that is
 * suspended on another coroutine's stack, and may yet return.
 *
 * `site` stands for the pair of calls. `callees` are the functions that the outer wrapper may have
 * called: where unwind tables are missing, a call that comes through their library is taken to be
 * nested. Leaves errno alone. */
bool pm_is_nested(struct pm_nesting *cache, uint64_t site, uintptr_t frame, uintptr_t outer,
                  const pm_function callees[2]);

#pragma GCC visibility pop

#endif
