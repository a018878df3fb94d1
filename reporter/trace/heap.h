/* A priority queue of the numbers below a bound. Of equal keys, the lower number comes first. */
#ifndef PM_TRACE_HEAP_H
#define PM_TRACE_HEAP_H

#include <stdint.h>

struct pm_heap {
    int count;
    int *items;  /* items[0] has the least key */
    int *places; /* by item: its index in `items` plus one, or 0 */
    int64_t *keys;
};

struct pm_heap pm_heap_make(int bound);
void pm_heap_free(struct pm_heap *heap);

/* Adds the item, or changes its key. */
void pm_heap_set(struct pm_heap *heap, int item, int64_t key);

/* Removes items[0]. */
void pm_heap_pop(struct pm_heap *heap);

#endif
