/* Puts source places into the rows of a report, opening each executable or library once. */
#ifndef PM_NAMER_H
#define PM_NAMER_H

#include <jansson.h>
#include <stdint.h>

struct pm_namer;

/* NULL if memory ran out; the other functions take that too. */
struct pm_namer *pm_namer_create(void);
void pm_namer_destroy(struct pm_namer *namer);

/* Sets "function", "file", "directory" and "line" in `object`, each null if unknown, for the call
 * that returns to `offset` from the load address of the file `module`, which may be NULL. */
void pm_namer_describe(struct pm_namer *namer, const char *module, uint64_t offset, json_t *object);

#endif
