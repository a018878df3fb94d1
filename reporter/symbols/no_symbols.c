/* Takes the place of symbols.c in a build without libdw. */
#include "reporter/symbols/symbols.h"

#include <stddef.h>

struct pm_symbols *pm_symbols_open(const char *path)
{
    (void)path;
    return NULL;
}

void pm_symbols_close(struct pm_symbols *symbols)
{
    (void)symbols;
}

int pm_symbols_find(struct pm_symbols *symbols, uint64_t offset,
                    struct pm_source_frame frames[PM_SOURCE_FRAMES])
{
    (void)symbols, (void)offset, (void)frames;
    return 0;
}
