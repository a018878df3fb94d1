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

#include <envz.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define PM_HANDOVER "handover"
#define PM_JOB_RECORD "job"
#define PM_STEP_RECORD "step."
#define PM_SPOOL_QUEUE "queue" /* where, in the spool, reports wait */

struct pm_record {
    char bytes[16384];
    ssize_t size;
};

static inline int pm_record_read(int folder, const char *name, struct pm_record *record)
{
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);

    if (fd < 0)
        return -1;
    record->size = read(fd, record->bytes, sizeof record->bytes - 1);
    close(fd);
    if (record->size < 0)
        return -1;
    record->bytes[record->size] = '\0';
    return 0;
}

/* NULL if the name is absent. */
static inline const char *pm_record_text(const struct pm_record *record, const char *name)
{
    return envz_get(record->bytes, record->size, name);
}

/* 0 if the name is absent. */
static inline long long pm_record_number(const struct pm_record *record, const char *name)
{
    const char *text = pm_record_text(record, name);

    return text ? strtoll(text, NULL, 10) : 0;
}

#endif
