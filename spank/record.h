/* What the plugin keeps on a node for each job, and popmeter-collect reads.
 *
 *   RUN_DIR/JOB.UID/          root's
 *       handover/             the user's. Its path is the same on every node, because MPICH's
 *                             mpiexec copies the first node's environment to all.
 *       HOST/                 root's, and apart for each node in case they share RUN_DIR
 *           job               the record of the job
 *           step.NAME         the record of each step that is running
 *
 * A record is a series of NAME=VALUE, each ending in a zero byte, as envz_get(3) reads them. It
 * holds only what Slurm itself says. Jobs outlive an upgrade, so names may be added but not
 * changed.
 */
#ifndef PM_SPANK_RECORD_H
#define PM_SPANK_RECORD_H

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "reporter/config/config.h"

#define PM_HANDOVER "handover"
#define PM_JOB_RECORD "job"
#define PM_STEP_RECORD "step."
#define PM_SPOOL_QUEUE "queue" /* where, in the spool, reports wait */

struct pm_record {
    char bytes[16384];
    ssize_t size;
};

int pm_record_read(int folder, const char *name, struct pm_record *record);

/* NULL, or 0, if the name is absent. */
const char *pm_record_text(const struct pm_record *record, const char *name);
long long pm_record_number(const struct pm_record *record, const char *name);

/* Whether a folder has a visible entry other than `ignored`. It follows no link and reads only
 * names, so root may ask it of a user's folder. */
bool pm_has_entries(const char *path, const char *ignored);

/* Cheap tests of whether there is any work for popmeter-finish, and for popmeter send. */
bool pm_has_pages(const struct pm_config *config, uid_t uid);
bool pm_has_queued_reports(const struct pm_config *config);

#endif
