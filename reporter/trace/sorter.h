/* Sorts any number of records in a fixed amount of memory. Equal keys keep their order. */
#ifndef PM_TRACE_SORTER_H
#define PM_TRACE_SORTER_H

#include <stddef.h>
#include <stdint.h>

struct pm_sorter;

/* What does not fit in memory goes into a nameless file in the current folder. */
struct pm_sorter *pm_sorter_create(size_t record_size);

void pm_sorter_add(struct pm_sorter *sorter, int64_t key, const void *record);

/* Gives each record to `take` in order, as the progress step `what`, and destroys the sorter.
 * Returns -1, with errno set, if the file could not be written or read. */
int pm_sorter_drain(struct pm_sorter *sorter, const char *what,
                    void (*take)(void *context, const void *record), void *context);

/* The size of the scratch file for sorting `count` records. */
uint64_t pm_sorter_disk_bytes(size_t record_size, uint64_t count);

#endif
