/* `popmeter run` as the supervisor of the MPI runs in its command. See lib/model/supervisor.h. */
#ifndef PM_SUPERVISE_H
#define PM_SUPERVISE_H

#include "reporter/delivery/gather/control.h"

struct pm_supervisor {
    pid_t gatherer; /* or -1 */
    int control;
    char name[PM_SUPERVISOR_SIZE];
};

/* Starts the gatherer and sets POPMETER_SUPERVISOR. Without a gatherer, each node reports alone. */
void pm_supervisor_start(struct pm_supervisor *supervisor);

/* Waits until all runs have been reported. False if it is sure that there was none. */
bool pm_supervisor_stop(struct pm_supervisor *supervisor);

#endif
