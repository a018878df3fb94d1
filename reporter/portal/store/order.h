/* Walks a selection of jobs in the order of a figure, and then of their starts. */
#ifndef PM_ORDER_H
#define PM_ORDER_H

#include <stddef.h>

#include "reporter/portal/store/selection.h"

/* A job's place in that order. Those whose figure is NAN come last, in either direction. */
struct pm_place {
    double figure;
    int64_t started, id; /* of its row in `listed`; 0 before the first */
};

struct pm_walk {
    enum pm_sort sort;
    bool ascending;
    int64_t from, to; /* narrower than the selection's, or both 0 */
    struct pm_place after;
    size_t skipped, wanted;
};

/* Fills `places`, and returns how many there are. */
size_t pm_order_walk(const struct pm_selection *selection, const struct pm_walk *walk,
                     struct pm_place *places);

#endif
