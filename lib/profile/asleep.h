/* Samples a thread that is asleep, which the kernel's samples of CPU time never show. */
#ifndef PM_PROFILE_ASLEEP_H
#define PM_PROFILE_ASLEEP_H

#include <sys/types.h>

/* Counts the thread's stack as `samples` blocked ones if it is asleep. It is not woken. The limits
 * of pm_unwind_count apply. */
void pm_asleep_sample(pid_t thread, int samples);

#endif
