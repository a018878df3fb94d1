/* Decides where each exported MPI name leads. */
#include <errno.h>
#include <stddef.h>

#include "lib/preload/preload.h"
#include "lib/preload/route.h"

/* Offsets into one block of text: pointers would have to be relocated in every process. */
#define PM_FORTRAN_ENTRY PM_C_ENTRY
static const struct names {
#define PM_C_ENTRY(name, index) char name[sizeof #name];
#include "entries.inc"
#undef PM_C_ENTRY
} names = {
#define PM_C_ENTRY(name, index) #name,
#include "entries.inc"
#undef PM_C_ENTRY
};

static const unsigned offsets[] = {
#define PM_C_ENTRY(name, index) offsetof(struct names, name),
#include "entries.inc"
#undef PM_C_ENTRY
};

void *_Atomic pm_mpi_targets[sizeof offsets / sizeof *offsets];

const char *pm_entry_name(unsigned index)
{
    return (const char *)&names + offsets[index];
}

/* For programs that take the preload's names as a sign of MPI when there is none. */
enum { NO_MPI = 16 }; /* MPI_ERR_OTHER in the standard's ABI */

static int refuse(void)
{
    return NO_MPI;
}

static int answer_false(int *flag)
{
    *flag = 0;
    return 0;
}

static int refuse_rank(uintptr_t comm, int *rank)
{
    (void)comm;
    *rank = 0;
    return NO_MPI;
}

static int refuse_size(uintptr_t comm, int *size)
{
    (void)comm;
    *size = 1;
    return NO_MPI;
}

static double no_time(void)
{
    return 0;
}

static void *without_mpi(int call)
{
    switch (call) {
    case PM_MPI_Initialized:
    case PM_MPI_Finalized:
        return answer_false;
    case PM_MPI_Comm_rank:
        return refuse_rank;
    case PM_MPI_Comm_size:
        return refuse_size;
    case PM_MPI_Wtime:
        return no_time;
    default:
        return refuse;
    }
}

__attribute__((noinline)) static void *choose(unsigned index, const void *caller)
{
    int call = index / 2, cause = errno;
    bool for_all;

    if ((call == PM_MPI_Init || call == PM_MPI_Init_thread) && pm_load_monitor(caller)) {
        /* Calls before MPI_Init were sent straight on. */
        for (int i = 0; i < 2 * PM_CALLS; i++)
            pm_mpi_targets[i] = NULL;
        pm_route_forget();
    }
    void *target = pm_find_definition(pm_entry_name(index), caller, &for_all);
    void *monitored = target && call < PM_CALLS ? pm_monitored(call, index % 2, target) : NULL;

    if (monitored)
        target = monitored;
    if (for_all)
        pm_mpi_targets[index] = target;
    else if (target)
        pm_route_remember(index, caller, target, monitored != NULL);
    errno = cause;
    return target ? target : without_mpi(call);
}

/* Called by entries.S. */
void *pm_route_mpi(unsigned index, const void *caller);
void *pm_route_mpi(unsigned index, const void *caller)
{
    void *target = pm_route_recall(index, caller);
    return target ? target : choose(index, caller);
}
