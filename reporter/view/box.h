/* The efficiency boxes. */
#ifndef PM_BOX_H
#define PM_BOX_H

#include <jansson.h>
#include <stdio.h>

enum pm_box_detail {
    PM_BOX_JOB,   /* for a job's log: the longest regions only */
    PM_BOX_SAVED, /* every region */
    PM_BOX_FULL,  /* every metric, finding and rank */
};

void pm_box_print(FILE *out, const json_t *report, enum pm_box_detail detail);

#endif
