/* A thread, with all signals blocked, that follows the process's threads and reads their rings. */
#ifndef PM_PROFILE_SAMPLER_H
#define PM_PROFILE_SAMPLER_H

#include "lib/model/page.h"
#include "lib/profile/format.h"

/* Once in a process. Samples count while the page's elapsed time runs. On failure, the profile has
 * the reason. */
bool pm_sampler_start(struct pm_profile *profile, const struct pm_page *page);

/* Counts the last samples and ends the thread. Does nothing unless it runs in this process. */
void pm_sampler_stop(void);

#endif
