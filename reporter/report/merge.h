/* Merges the parts of one run: each is read into a summary, and lib/model/merge.c adds those up.
 * What a summary does not hold is kept beside it: names, the profile, and where ranks stood. */
#ifndef PM_REPORT_MERGE_H
#define PM_REPORT_MERGE_H

#include "reporter/report/report.h"

/* What decides between two reports of the same ranks. */
struct pm_precedence {
    enum pm_status status;
    double covered; /* ranks */
    bool is_whole;  /* the run wrote it as its one report: it is no part, and no merge of parts */
    double written, elapsed;
};

struct pm_precedence pm_precedence_of(const json_t *report);

/* Positive if `a` takes the place of `b`, and negative if `b` takes that of `a`. The order in which
 * they came does not matter, and a repeat gives 0. */
int pm_precedence_compare(const struct pm_precedence *a, const struct pm_precedence *b);

/* Merges an array of valid reports of one run, each a node's part or an earlier merge of other
 * nodes' parts. The order of the array does not matter, and the parts stay as they are. Of two with
 * the same ranks, pm_precedence_compare picks one. The result is "complete" once every rank is
 * covered and has finished, else "partial" if any part is, else "running". Conclude it afterwards.
 */
json_t *pm_report_merge(const json_t *parts, struct pm_error *error);

/* The same for parts that cover different ranks and need not be in memory together. Their order
 * changes only the last digits of sums, and which of them the job's names come from: the first. */
struct pm_merge;

/* NULL if memory ran out. */
struct pm_merge *pm_merge_create(void);
void pm_merge_destroy(struct pm_merge *merge);

/* `part` stays the caller's. It is refused, and changes nothing, if it is of another run or if the
 * parts would cover more ranks than the run has. */
int pm_merge_add(struct pm_merge *merge, const json_t *part, struct pm_error *error);

/* The merged report, or NULL if no part was added. Call it once. */
json_t *pm_merge_finish(struct pm_merge *merge);

#endif
