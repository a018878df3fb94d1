/* A post's fast path: checks a report's tables where they stand in its text.
 *
 * A post needs only the headline, but nine tenths of a report are tables, and building their tree
 * took longer than all the rest of a post together. The skimmer never refuses anything: what it
 * cannot vouch for is left to pm_report_parse, which also names the cause. Thread-safe. */
#ifndef PM_SKIM_H
#define PM_SKIM_H

#include <jansson.h>

/* The report without its tables, only if pm_report_parse would accept the whole. Else NULL. */
json_t *pm_skim_report(const char *bytes, size_t size);

#endif
