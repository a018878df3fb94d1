/* A report's "rank_order": the pattern of its messages, and which ranks belong on one node. */
#ifndef PM_RANK_ORDER_H
#define PM_RANK_ORDER_H

#include <jansson.h>

/* The new value, which is null unless the report has point-to-point links and all ranks. */
json_t *pm_rank_order_of(const json_t *report);

/* The share of the bytes that stays on a node under the order of that name, or NAN. */
double pm_rank_order_share(const json_t *report, const char *name);

#endif
