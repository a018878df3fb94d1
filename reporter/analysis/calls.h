/* Sums over a report's MPI calls. `kinds` is a list of their kinds, such as "send receive", or NULL
 * for all. */
#ifndef PM_CALLS_H
#define PM_CALLS_H

#include <jansson.h>

#include "reporter/report/text.h"

double pm_calls_sum(const json_t *report, const char *kinds, const char *field);

/* The call of those kinds that has the most of `field`, with its costliest site: "MPI_Recv at
 * solver.c:133". "MPI" if there is none. */
struct pm_phrase pm_calls_top(const json_t *report, const char *kinds, const char *field);

/* How many messages of one kind of "message_sizes" have at most `bytes`. */
double pm_calls_messages(const json_t *report, const char *kind, double bytes);

#endif
