/* The state of a spool and its reserve, for people. */
#ifndef PM_SEND_STATUS_H
#define PM_SEND_STATUS_H

#include <stdio.h>

#include "reporter/delivery/spool/spool.h"

/* What waits, what was refused and why, what was dropped, and the last failure, with `indent`
 * before each line. Returns 1 if any of it needs a look, else 0, or -1. */
int pm_spool_print_status(FILE *out, const char *indent, const struct pm_spool *spool,
                          struct pm_error *error);

#endif
