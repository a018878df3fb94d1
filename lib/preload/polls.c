/* The Fortran names of polls. A binding can take longer than a small piece of work does, so these
 * read the clock outside it whenever the monitor measures a gap between two polls. */
#include "lib/preload/preload.h"

PM_EXTERN void *_Atomic pm_mpi_targets[];
void *pm_route_mpi(unsigned index, const void *caller);

/* The longest of them, mpi_improbe, has seven arguments, and all are pointers. */
#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f, void *g
#define ARGUMENTS a, b, c, d, e, f, g

PM_INLINE void forward(unsigned index, const void *caller, PARAMETERS)
{
    struct pm_note *note = &popmeter_preload_note;

    if (PM_UNLIKELY(note->gap.wanted))
        note->gap.ended = pm_clock_read_in_order(note->gap.clock);
    void *target = PM_LOAD(pm_mpi_targets[index]);
    if (PM_UNLIKELY(!target))
        target = pm_route_mpi(index, caller);
    note->caller = caller;
    ((void (*)(PARAMETERS))target)(ARGUMENTS);
    if (PM_UNLIKELY(note->gap.wanted))
        pm_gap_begin(&note->gap);
}

#define PM_C_ENTRY(name, index)
#define PM_FORTRAN_ENTRY(name, index)
#define PM_FORTRAN_POLL(name, index)                                                               \
    PM_EXPORT void name(PARAMETERS);                                                               \
    void name(PARAMETERS)                                                                          \
    {                                                                                              \
        forward(index, __builtin_return_address(0), ARGUMENTS);                                    \
    }
#include "entries.inc"
