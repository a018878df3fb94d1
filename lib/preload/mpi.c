/* Decides where each exported MPI name leads. */
#include <errno.h>
#include <stddef.h>
#include <string.h>

#include "lib/preload/load.h"
#include "lib/preload/preload.h"
#include "lib/preload/rebind.h"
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

/* For code that reaches the preload's names when there is no MPI, such as a plugin that would not
 * have loaded without them. */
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

/* The wrapper for a definition, or the definition itself for a query. NULL if it is not part of the
 * monitored MPI, and for a Fortran name. */
static void *monitored(unsigned index, void *definition)
{
    return index < 2 * PM_CALLS ? pm_monitored(index / 2, index % 2, definition) : NULL;
}

static bool is_init(unsigned index)
{
    return index / 2 == PM_MPI_Init || index / 2 == PM_MPI_Init_thread ||
           index / 2 == PM_MPI_Session_init;
}

/* Calls before the monitor was loaded were sent straight on, and their routes were not final. */
static void forget_routes(void)
{
    for (int i = 0; i < 2 * PM_CALLS; i++)
        pm_mpi_targets[i] = NULL;
}

void *pm_route_symbol(const char *name, void *definition)
{
    static const bool is_query[] = {
#define PM_CALL(name, kind) (kind) == PM_KIND_QUERY,
#include "calls.inc"
#undef PM_CALL
    };
    unsigned index = 0;

    while (index < 2 * PM_CALLS && strcmp(pm_entry_name(index), name) != 0)
        index++;
    if (index == 2 * PM_CALLS || is_query[index / 2])
        return definition;
    /* A program may look up all its functions before it calls MPI_Init. */
    if (pm_load_monitor_for(definition, is_init(index))) {
        forget_routes();
        pm_route_invalidate();
    }
    void *wrapper = monitored(index, definition);
    return wrapper ? wrapper : definition;
}

/* For a definition that came with dlopen, and so need not hold for other callers. Returns where the
 * call leads, and arranges for the next to get there by the shortest way that is safe. */
static void *route_caller(unsigned index, const void *caller, void *definition)
{
    /* Asked first, since another thread may be loading the monitor. */
    bool final = !is_init(index) && pm_is_decided(definition);
    void *wrapper = monitored(index, definition), *target = wrapper ? wrapper : definition;
    /* A Fortran entry notes its caller for the monitor, so it must not be bypassed. */
    bool needs_entry = index >= 2 * PM_CALLS && pm_is_measuring();
    bool measured = pm_is_measuring() && wrapper;

    if (needs_entry && pm_uses_monitored_mpi(definition))
        measured = pm_open_object(definition) != NULL;
    bool stays_loaded = measured || wrapper || pm_is_kept(definition);
    /* A measured caller is kept loaded in any case, so that the report can name its call sites. */
    bool permanent = measured || (final && stays_loaded && pm_is_startup_code(caller));

    /* A call that is not remembered comes here every time, and rebinding is too slow for that. */
    if (pm_route_remember(index, caller, target, permanent) && final && !needs_entry)
        pm_rebind(&(struct pm_binding){.name = pm_entry_name(index),
                                       .caller = caller,
                                       .definition = definition,
                                       .target = target,
                                       .stays_loaded = stays_loaded});
    return target;
}

static void *route_all(unsigned index, void *definition)
{
    void *wrapper = monitored(index, definition), *target = wrapper ? wrapper : definition;

    pm_mpi_targets[index] = target;
    return target;
}

__attribute__((noinline)) static void *choose(unsigned index, const void *caller)
{
    int cause = errno;
    bool for_all;

    if (is_init(index)) {
        if (pm_load_monitor(caller))
            forget_routes();
        pm_route_invalidate();
    }
    void *definition = pm_find_definition(pm_entry_name(index), caller, &for_all);
    void *target = !definition ? without_mpi(index / 2)
                   : for_all   ? route_all(index, definition)
                               : route_caller(index, caller, definition);

    errno = cause;
    return target;
}

/* Called by entries.S. */
void *pm_route_mpi(unsigned index, const void *caller);
void *pm_route_mpi(unsigned index, const void *caller)
{
    void *target = pm_route_recall(index, caller);
    return target ? target : choose(index, caller);
}
