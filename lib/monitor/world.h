/* The processes of the run: MPI_COMM_WORLD or, in a program that has only sessions, the process set
 * of that name. Any thread. */
#ifndef PM_WORLD_H
#define PM_WORLD_H

#include "lib/monitor/library.h"

/* An older mpi.h lacks MPI_Session, but every ABI passes it as it does a communicator. */
typedef MPI_Comm pm_session;

/* Both may be called more than once for one session. */
void pm_session_opened(pm_session session);
void pm_session_closed(pm_session session);

bool pm_session_is_last(pm_session session);

/* Gives a group for the caller to free, and returns MPI's code. */
int pm_world_group(MPI_Group *group);

/* False on failure. */
bool pm_world_position(int *rank, int *size);

#endif
