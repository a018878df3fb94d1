#include "lib/monitor/world.h"

#include <pthread.h>

enum { SESSIONS_MAX = 64 }; /* that are open at one time; further ones are not followed */

static struct {
    pthread_mutex_t lock;
    pm_session open[SESSIONS_MAX];
    int count;
    int (*group_from_pset)(pm_session session, const char *name, MPI_Group *group);
} sessions = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int index_of(pm_session session)
{
    int index = 0;

    while (index < sessions.count && sessions.open[index] != session)
        index++;
    return index;
}

void pm_session_opened(pm_session session)
{
    void *group_from_pset = pm_mpi_symbol("PMPI_Group_from_session_pset");

    pthread_mutex_lock(&sessions.lock);
    sessions.group_from_pset = group_from_pset;
    if (group_from_pset && index_of(session) == sessions.count && sessions.count < SESSIONS_MAX)
        sessions.open[sessions.count++] = session;
    pthread_mutex_unlock(&sessions.lock);
}

void pm_session_closed(pm_session session)
{
    pthread_mutex_lock(&sessions.lock);
    int index = index_of(session);
    if (index < sessions.count)
        sessions.open[index] = sessions.open[--sessions.count];
    pthread_mutex_unlock(&sessions.lock);
}

bool pm_session_is_last(pm_session session)
{
    pthread_mutex_lock(&sessions.lock);
    bool is_last = sessions.count == 1 && sessions.open[0] == session;
    pthread_mutex_unlock(&sessions.lock);
    return is_last;
}

int pm_world_group(MPI_Group *group)
{
    if (pm_mpi.world != pm_mpi.comm_null)
        return PM_MPI(Comm_group)(pm_mpi.world, group);
    pthread_mutex_lock(&sessions.lock);
    int status = sessions.count ? sessions.group_from_pset(sessions.open[0], "mpi://WORLD", group)
                                : MPI_ERR_OTHER;
    pthread_mutex_unlock(&sessions.lock);
    return status;
}

bool pm_world_position(int *rank, int *size)
{
    MPI_Group group;

    if (pm_mpi.world != pm_mpi.comm_null)
        return !PM_MPI(Comm_rank)(pm_mpi.world, rank) && !PM_MPI(Comm_size)(pm_mpi.world, size);
    if (pm_world_group(&group) != MPI_SUCCESS)
        return false;
    bool known = !PM_MPI(Group_rank)(group, rank) && !PM_MPI(Group_size)(group, size);
    PM_MPI(Group_free)(&group);
    return known;
}
