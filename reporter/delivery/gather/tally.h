/* What a batch job's gatherer collects for the box that ends the job's output. */
#ifndef PM_GATHER_TALLY_H
#define PM_GATHER_TALLY_H

#include <jansson.h>
#include <stdbool.h>

/* Starts as all zeros. */
struct pm_job_tally {
    bool wanted;        /* nothing is collected until the supervisor sets this */
    json_t *runs;       /* their digests as text, by run id */
    json_t *nodes;      /* their latest records, by host */
    json_t *first_node; /* the record with Slurm's facts; NULL until the script has ended */
    size_t bytes;
    int boxes, summed; /* the runs that have had a box, and those that have not */
};

/* Takes a run's digest. `wants_box` says that the run could do without one. Returns whether it is
 * to, because the job has had enough. */
bool pm_tally_take_run(struct pm_job_tally *tally, const char *text, size_t size, bool wants_box);

void pm_tally_take_record(struct pm_job_tally *tally, const char *text, size_t size);

/* Prints the box on stderr, once. Unless it is the `last_chance`, it holds back while a node may
 * still have something to add. */
void pm_tally_print(struct pm_job_tally *tally, bool last_chance);

void pm_tally_clear(struct pm_job_tally *tally);

#endif
