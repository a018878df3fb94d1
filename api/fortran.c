/* The Fortran entries that C's cannot stand in for. Those with a string follow the convention that
 * Linux's Fortran compilers share: a final underscore, and the length as a last argument. */
#include <string.h>

#include "api/popmeter.h"
#include "api/talp/dlb_talp.h"

/* Older compilers pass a length of 32 bits, which is also the low half of a newer one's. */
typedef unsigned string_length;

#pragma GCC visibility push(default)
popmeter_region_t *popmeter_f_region_(const char *name, string_length length);
int popmeter_f_region_get_(const char *name, popmeter_region_t **region, string_length length);
void popmeter_f_error_string_(const int *code, char *text, string_length length);
int popmeter_f_collect_comm(popmeter_region_t *region, int comm, popmeter_metrics_t *metrics);
int popmeter_f_collect_comm_interval(popmeter_region_t *region, int comm,
                                     popmeter_metrics_t *metrics);
dlb_monitor_t *dlb_monitoringregionregister_(const char *name, string_length length);
#pragma GCC visibility pop

/* Without the padding, and without the c_null_char that some callers add out of habit. */
static size_t trimmed(const char *name, string_length padded)
{
    size_t length = strnlen(name, padded);

    while (length > 0 && name[length - 1] == ' ')
        length--;
    return length;
}

int popmeter_f_region_get_(const char *name, popmeter_region_t **region, string_length length)
{
    return popmeter_region_get(name, trimmed(name, length), region);
}

popmeter_region_t *popmeter_f_region_(const char *name, string_length length)
{
    popmeter_region_t *region;

    popmeter_f_region_get_(name, &region, length);
    return region;
}

void popmeter_f_error_string_(const int *code, char *text, string_length length)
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

dlb_monitor_t *dlb_monitoringregionregister_(const char *name, string_length length)
{
    /* One byte past the limit shows whether the cut falls inside a character. */
    char terminated[DLB_MONITOR_NAME_MAX + 1] = "";
    size_t used = trimmed(name, length);

    memcpy(terminated, name, used < DLB_MONITOR_NAME_MAX ? used : DLB_MONITOR_NAME_MAX);
    return popmeter_talp_register(terminated);
}
