/* Tells which function and source line an address of an executable or library belongs to. It reads
 * the file and its local debug file, and never the network. Without libdw it finds nothing. */
#ifndef PM_SYMBOLS_H
#define PM_SYMBOLS_H

#include <stdint.h>

#include "reporter/symbols/demangle.h"

struct pm_symbols;

struct pm_source_frame {
    struct pm_name name;
    const char *path; /* of the source file, or NULL; lives as long as the pm_symbols */
    int line;         /* 0 if unknown */
};

enum { PM_SOURCE_FRAMES = 8 };

/* NULL if the file cannot be read, which the other functions take for a file without symbols. */
struct pm_symbols *pm_symbols_open(const char *path);
void pm_symbols_close(struct pm_symbols *symbols);

/* `offset` counts from the load address; for a call, pass the return address less one. Gives the
 * functions that were inlined there, innermost first, and last the one that holds them all. Code
 * inlined from system headers counts as its caller's. Returns how many: 0 if there is no name. */
int pm_symbols_find(struct pm_symbols *symbols, uint64_t offset,
                    struct pm_source_frame frames[PM_SOURCE_FRAMES]);

#endif
