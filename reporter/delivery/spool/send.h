/* What `popmeter send` does: posts the reports in a node's spool and its reserve, or given files.
 */
#ifndef PM_SPOOL_SEND_H
#define PM_SPOOL_SEND_H

#include "reporter/base/config.h"

enum pm_send_mode {
    PM_SEND_NOW,        /* unless the portal has asked for a pause */
    PM_SEND_FORCED,     /* even then */
    PM_SEND_QUICK,      /* for under 2 s, and not at all after a failure or beside another sender */
    PM_SEND_BACKGROUND, /* detached, once the back-off allows it, unless another sender waits */
};

/* Ints, so that getopt_long can set them. */
struct pm_send_options {
    int mode;          /* a pm_send_mode */
    int status;        /* post nothing, and print the state of the spool */
    int retry_refused; /* first put the refused reports back in the queue */
};

/* Posts the files in `paths`, which ends with NULL, or the spool if there are none. A root process
 * first becomes the sender for good. One process of a node posts the spool at a time, and it stops
 * at the first failure. A report leaves the queue only once the portal has accepted it or refused
 * it for good. Negative on failure. */
int pm_send(const struct pm_send_options *options, const struct pm_config *config, char **paths,
            struct pm_error *error);

#endif
