/* The Fortran entries that cannot simply be C's. Those with a string follow the convention that
 * Linux's Fortran compilers share: a final underscore, and the length as a last argument. */
#include "api/registry.h"

#pragma GCC visibility push(default)
popmeter_region_t *popmeter_f_region_(const char *name, pm_fortran_length length);
int popmeter_f_region_get_(const char *name, popmeter_region_t **region, pm_fortran_length length);
void popmeter_f_error_string_(const int *code, char *text, pm_fortran_length length);
int popmeter_f_collect_comm(popmeter_region_t *region, int comm, popmeter_metrics_t *metrics);
int popmeter_f_collect_comm_interval(popmeter_region_t *region, int comm,
                                     popmeter_metrics_t *metrics);
#pragma GCC visibility pop

int popmeter_f_region_get_(const char *name, popmeter_region_t **region, pm_fortran_length length)
{
    return popmeter_region_get(name, pm_fortran_trim(name, length), region);
}

popmeter_region_t *popmeter_f_region_(const char *name, pm_fortran_length length)
{
    popmeter_region_t *region;

    popmeter_f_region_get_(name, &region, length);
    return region;
}

void popmeter_f_error_string_(const int *code, char *text, pm_fortran_length length)
{
    const char *words = popmeter_strerror(*code);

    memset(text, ' ', length);
    memcpy(text, words, strnlen(words, length));
}

int popmeter_f_collect_comm(popmeter_region_t *region, int comm, popmeter_metrics_t *metrics)
{
    return popmeter_collect_with(region, comm, POPMETER_FORTRAN_COMM, metrics);
}

int popmeter_f_collect_comm_interval(popmeter_region_t *region, int comm,
                                     popmeter_metrics_t *metrics)
{
    return popmeter_collect_with(region, comm, POPMETER_FORTRAN_COMM | POPMETER_INTERVAL, metrics);
}
