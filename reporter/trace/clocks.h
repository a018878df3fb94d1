/* Turns each node's ticks into one time for the whole run: nanoseconds from its start. */
#ifndef PM_TRACE_CLOCKS_H
#define PM_TRACE_CLOCKS_H

#include "reporter/trace/archive.h"

/* Finds the nodes of a surveyed archive, and aligns them by what the headers tell. */
void pm_clocks_start(struct pm_archive *archive);

int64_t pm_clocks_time(const struct pm_archive *archive, int node, uint64_t tick);

/* When a row ends: at its last record, or for a rank that died, at its last sign of life. */
uint64_t pm_clocks_last_tick(const struct pm_row *row);

/* What is known to have happened before what. Start with this value. */
#define PM_PRECEDENCES PM_MAP(int64_t)

/* Notes that `cause` on one node came before `effect` on another, both as pm_clocks_time has them.
 */
void pm_clocks_note(const struct pm_archive *archive, struct pm_map *precedences, int from,
                    int64_t cause, int to, int64_t effect);

/* Shifts the nodes until causes come before their effects, and clears `precedences`. */
void pm_clocks_correct(struct pm_archive *archive, struct pm_map *precedences);

#endif
