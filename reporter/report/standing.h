/* Where the ranks of an unfinished run stand, gathered by MPI call. */
#ifndef PM_STANDING_H
#define PM_STANDING_H

#include <jansson.h>

#include "reporter/base/text.h"

/* Adds a report's "standing", or else its single ranks, to `groups`, an object that starts empty.
 */
void pm_standing_add(json_t *groups, const json_t *report);

/* The groups as the rows of a report's "standing", the largest first. */
json_t *pm_standing_rows(json_t *groups);

/* The same rows for a whole report. */
json_t *pm_standing_of(const json_t *report);

/* For a run so large that "per_rank" holds groups: sets "standing" and "coverage.ranges" from
 * `ranks`, a sorted row with "rank", "state", "call" and "call_s" for each covered rank. */
void pm_standing_attach(json_t *report, json_t *ranks);

/* Adds [first, last] to an array of such pairs, joining it to the last pair if they touch. */
void pm_ranges_append(json_t *ranges, json_int_t first, json_int_t last);

/* Sorts such an array and joins what touches. */
void pm_ranges_tidy(json_t *ranges);

/* "0-3,8", which ends in ",..." if it would be wider than `width`. */
struct pm_phrase pm_ranges_text(const json_t *ranges, int width);

#endif
