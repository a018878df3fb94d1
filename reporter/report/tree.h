/* The tree of a region's metrics, each with its bar and the word for its band. */
#ifndef PM_TREE_H
#define PM_TREE_H

#include <jansson.h>

#include "reporter/report/frame.h"

/* With `full`, the whole run's tree keeps the rows that would say nothing new. */
void pm_tree_print(struct pm_frame *frame, const json_t *report, const json_t *region, bool full);

#endif
