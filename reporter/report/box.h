/* The efficiency boxes. */
#ifndef PM_BOX_H
#define PM_BOX_H

#include <jansson.h>
#include <stdio.h>

enum pm_box_detail {
    PM_BOX_JOB,   /* for a job's log: the longest regions only */
    PM_BOX_SAVED, /* every region */
    PM_BOX_FULL,  /* every metric, finding and rank, with no link at the end */
};

void pm_box_print(FILE *out, const json_t *report, enum pm_box_detail detail);

/* The line with the address of the job's page, if there is one. */
void pm_box_print_link(FILE *out, const json_t *report);

#endif
