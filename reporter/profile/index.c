#include "reporter/profile/index.h"

#include <stdlib.h>

#include "reporter/base/error.h"

static void *or_exit(void *memory)
{
    if (!memory) {
        pm_warn("out of memory for the profile");
        exit(1);
    }
    return memory;
}

void *pm_profile_allocate(size_t count, size_t size)
{
    return or_exit(calloc(count + 1, size));
}

uint32_t pm_index_find(struct pm_index *index, uint64_t a, uint64_t b, bool *added)
{
    uint32_t *number = or_exit(pm_map_put(&index->numbers, a, b));

    if (added)
        *added = !*number;
    if (*number)
        return *number - 1;
    if (index->count == index->capacity) {
        index->capacity = 2 * index->capacity + 64;
        index->rows = or_exit(reallocarray(index->rows, index->capacity, index->row_size));
    }
    memset((char *)index->rows + index->count * index->row_size, 0, index->row_size);
    *number = ++index->count;
    return *number - 1;
}

void pm_index_free(struct pm_index *index)
{
    pm_map_clear(&index->numbers);
    free(index->rows);
}
