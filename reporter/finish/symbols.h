/* From an address in an executable or a library to its place in the source. */
#ifndef PM_SYMBOLS_H
#define PM_SYMBOLS_H

#include <jansson.h>
#include <stdint.h>

struct pm_symbols;

/* NULL if memory ran out, or in a build without libdw; the other functions take that too. */
struct pm_symbols *pm_symbols_create(void);
void pm_symbols_destroy(struct pm_symbols *symbols);

/* Sets "function", "file", "directory" and "line" in `object`, each null if unknown, for the call
 * that returns to `offset` from the load address of the file `module`, which may be NULL. */
void pm_symbols_describe(struct pm_symbols *symbols, const char *module, uint64_t offset,
                         json_t *object);

#endif
