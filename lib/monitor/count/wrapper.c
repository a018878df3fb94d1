#include "lib/monitor/count/wrapper.h"

static bool has_all_ranks(struct pm_thread *t, MPI_Comm comm)
{
    if (comm == pm_mpi.world)
        return true;
    const struct pm_known_comm *known = pm_comm(t, comm);
    return !known->inter && known->size == pm_rank.page->run.world_size;
}

void pm_count_sync(struct pm_thread *t, int call, MPI_Comm comm, uint64_t ticks)
{
    if (has_all_ranks(t, comm))
        pm_syncs_count(&pm_counting.syncs, call, PM_LOAD(t->lane->entered), ticks);
}
