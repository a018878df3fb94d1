/* The "outside_mpi" object of a region, a rank or a node: the mean of the ranks that it covers. */
#ifndef PM_REPORT_OUTSIDE_H
#define PM_REPORT_OUTSIDE_H

#include <jansson.h>

#include "lib/model/outside.h"

/* Sets it in `holder`, from the sum over `ranks`. */
void pm_outside_set(json_t *holder, const struct pm_outside *sum, double ranks);

/* NAN for each figure that `holder` lacks. */
struct pm_outside pm_outside_get(const json_t *holder);

/* The time of file I/O outside MPI, asleep and in the kernel. */
double pm_outside_file_io(const json_t *holder);

/* The time asleep for other reasons. If the kernel does not tell the wait for a core, that is in
 * it.
 */
double pm_outside_sleep(const json_t *holder);

/* What is left of `useful`, the holder's time outside MPI, after those two and the wait for a core:
 * all of it if they are not measured. */
double pm_outside_work(const json_t *holder, double useful);

#endif
