/* Where the Slurm plugin keeps a step's log of suspensions. See spank/record.h for the folders. */
#ifndef PM_PAGES_SUSPENSIONS_H
#define PM_PAGES_SUSPENSIONS_H

#include "lib/model/suspension.h"

#define PM_SUSPENSIONS_FILE "suspensions." /* and the step's name */

/* Maps the log of the step that the page's rank runs in, for reading. NULL if there is none. */
const struct pm_suspensions *pm_suspensions_map(const struct pm_page *page);
void pm_suspensions_unmap(const struct pm_suspensions *log);

#endif
