/* The regions that this process has named, and its link to the monitor. */
#ifndef PM_API_REGISTRY_H
#define PM_API_REGISTRY_H

#include <stdatomic.h>
#include <string.h>

#include "api/table.h"

struct popmeter_region_s {
    int index;            /* the monitor's; valid once pm_linked() has returned a table */
    unsigned early_depth; /* begins less ends before MPI_Init */
    char name[POPMETER_NAME_MAX + 1];
};

extern popmeter_region_t pm_global_region;
extern const struct pm_api *_Atomic pm_linked_api;

/* The monitor's calls. NULL without a monitor and before MPI_Init. */
static inline const struct pm_api *pm_linked(void)
{
    return atomic_load_explicit(&pm_linked_api, memory_order_acquire);
}

/* From 0 up, in the order in which regions were named. "Global" has none. */
int pm_region_number(const popmeter_region_t *region);

enum pm_change { PM_BEGIN, PM_END, PM_RESET };

/* Begins, ends or resets a region at any time of the process's life, "Global" too. */
int pm_region_change(popmeter_region_t *region, enum pm_change change);

/* Of a Fortran string. Older compilers pass 32 bits, which are also the low half of a newer one's.
 */
typedef unsigned pm_fortran_length;

/* The length without padding, and without the c_null_char that some callers add. */
static inline size_t pm_fortran_trim(const char *name, pm_fortran_length padded)
{
    size_t length = strnlen(name, padded);

    while (length > 0 && name[length - 1] == ' ')
        length--;
    return length;
}

#endif
