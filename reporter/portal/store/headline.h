/* The little of a report that the database keeps in columns. It outlives the report's tree. */
#ifndef PM_HEADLINE_H
#define PM_HEADLINE_H

#include <jansson.h>
#include <stdint.h>

#include "reporter/portal/store/schema.h"

/* Text that is absent or empty is NULL, and a figure that is absent is NAN. */
struct pm_headline {
    char *run_id, *host /* of a part */, *application;
    char *cluster, *job_id, *step, *user, *name, *account, *partition, *array_id, *array_task;
    char *mpi;
    char *digest, *hosts; /* as JSON; see analysis/job.h and node_speed.h */
    int64_t restart, ranks, nodes, covered, first_rank;
    enum pm_status status;
    double started, written, elapsed, core_hours, lost, parallel, load_balance, communication;
};

/* `report` is valid, and gains its core-hours. -1 if memory ran out. Clear it in either case. */
int pm_headline_init(struct pm_headline *headline, json_t *report);

/* Sets only the names, from whatever has a "job". */
int pm_headline_read_texts(struct pm_headline *headline, const json_t *holder);

void pm_headline_clear(struct pm_headline *headline);

#endif
