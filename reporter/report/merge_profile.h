/* The share of a merge that adds up the parts' function profiles.
 *
 * A part's profile counts whole or not at all, and "profile.ranks" tells how many ranks do. One is
 * left out if it has another sampling rate, or if the sum might not fit a report. */
#ifndef PM_MERGE_PROFILE_H
#define PM_MERGE_PROFILE_H

#include <jansson.h>

/* Starts as all zeros. Until the end, functions are numbered in the order in which they came. */
struct pm_profile_merge {
    int parts;
    json_t *first;                      /* the first profile, unchanged */
    json_t *sum;                        /* of the figures outside the tables */
    json_t *functions, *lines, *sleeps; /* rows, by what names them */
    json_t *tree, *tree_rows;           /* the rows, and their indexes by parent and function */
    json_t *ranks;  /* rows with "samples": [function, self, total] for each listed */
    double busiest; /* the useful time of the rank that "imbalance" is about */
};

void pm_profile_merge_add(struct pm_profile_merge *merge, const json_t *part);
void pm_profile_merge_finish(struct pm_profile_merge *merge, json_t *report);
void pm_profile_merge_clear(struct pm_profile_merge *merge);

#endif
