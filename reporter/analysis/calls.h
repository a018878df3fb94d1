/* Sums over a report's MPI calls. `kinds` is a list of their kinds, such as "send receive", or NULL
 * for all. */
#ifndef PM_CALLS_H
#define PM_CALLS_H

#include <jansson.h>

#include "reporter/base/text.h"

double pm_calls_sum(const json_t *report, const char *kinds, const char *field);

/* The same over the calls of these `names`, such as "MPI_Barrier MPI_Ibarrier". */
double pm_calls_named(const json_t *report, const char *names, const char *field);

/* The row of the call of those kinds that has the most of `field`, or NULL. */
const json_t *pm_calls_most(const json_t *report, const char *kinds, const char *field);

/* Where unfinished ranks stood in the call of that name: " at a.c:10 and a.c:14", or nothing. */
struct pm_phrase pm_calls_standing(const json_t *report, const char *name);

/* The costliest of the report's "sites" for the call of that name, or NULL. */
const json_t *pm_calls_site(const json_t *report, const char *name);

/* pm_calls_most with its costliest site: "MPI_Recv at solver.c:133". "MPI" if there is none. */
struct pm_phrase pm_calls_top(const json_t *report, const char *kinds, const char *field);

/* Whether the ranks work between their polls, and so do not poll in order to wait. */
bool pm_calls_work_between_polls(const json_t *report);

/* How many messages of one kind of "message_sizes" have at most `bytes`. */
double pm_calls_messages(const json_t *report, const char *kind, double bytes);

#endif
