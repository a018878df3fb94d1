/* What a node remembers of failed posts, in SPOOL/state/backoff.json. No file: all is well.
 * If the spool cannot take the file, its reserve does. */
#ifndef PM_BACKOFF_H
#define PM_BACKOFF_H

#include "reporter/delivery/spool/spool.h"

struct pm_backoff {
    int failures;         /* in a row */
    double next_unix_s;   /* no automatic attempt before this */
    bool has_retry_after; /* that time is from a Retry-After */
    bool is_posting;      /* the last of the failures is an attempt whose sender is still at it */
    char cause[sizeof(struct pm_error)];
};

struct pm_backoff pm_backoff_read(const struct pm_spool *spool);

/* The seconds until the next attempt is due, or 0. */
double pm_backoff_remaining(const struct pm_backoff *backoff);

/* Notes the `failures`-th failure in a row. The wait doubles with each, from 1 s to a minute,
 * unless the portal asks for a longer one, of which an hour is granted. */
void pm_backoff_fail(const struct pm_spool *spool, int failures, double retry_after_seconds,
                     const char *cause);

/* Notes that failure before the attempt, in case this process is killed during it. */
void pm_backoff_begin(const struct pm_spool *spool, int failures);

void pm_backoff_clear(const struct pm_spool *spool);

#endif
