/* A growing array whose rows are found by a key of two words, and keep their numbers. */
#ifndef PM_INDEX_H
#define PM_INDEX_H

#include <stdbool.h>

#include "lib/model/map.h"

struct pm_index {
    size_t row_size;
    struct pm_map numbers; /* by key: the row's number plus one */
    void *rows;            /* moves when a row is added */
    uint32_t count, capacity;
};

/* An empty index. */
#define PM_INDEX(type) ((struct pm_index){.row_size = sizeof(type), .numbers = PM_MAP(uint32_t)})

/* The number of the key's row, which is added as zeros if it is new. `added` may be NULL. */
uint32_t pm_index_find(struct pm_index *index, uint64_t a, uint64_t b, bool *added);

void pm_index_free(struct pm_index *index);

/* Zeroed memory. Like pm_index_find, it ends the reporter with a message if there is none. */
void *pm_profile_allocate(size_t count, size_t size);

#endif
