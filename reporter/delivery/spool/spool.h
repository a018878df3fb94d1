/* A node's reports on their way to the portal.
 *
 *   SPOOL/queue/UID-KEY.json     waiting; UID is that of the job's owner
 *   SPOOL/queue/UID-KEY.job      the same for a node's record of a job
 *   SPOOL/refused/UID-KEY.json   refused for good, with the reason in UID-KEY.reason
 *   SPOOL/state/                 dropped.log, backoff.json (backoff.h), portal (endpoint.h)
 *
 * The three folders belong to the sender alone. Any number of processes may use a spool at once,
 * and may be killed at any point. Functions that write change the working directory.
 *
 * The reserve is a second spool, RUN_DIR/spool, for reports that the first cannot take, as when its
 * disk is full. It is made when it is first needed, and is posted together with the spool. RUN_DIR
 * is usually in memory, so the reserve is small and does not outlast a reboot.
 */
#ifndef PM_SPOOL_H
#define PM_SPOOL_H

#include <limits.h>
#include <stddef.h>

#include "reporter/delivery/spool/account.h"

#define PM_SPOOL_QUEUE "queue" /* where, in the spool, reports wait */
#define PM_SPOOL_RECORD_SUFFIX ".job"
#define PM_SPOOL_RESERVE "spool" /* the reserve, in the plugin's run_dir */

struct pm_spool {
    char path[PATH_MAX];
    int queue, refused, state; /* the folders */
    double bytes_max;
    bool is_reserve;
    struct pm_spool *next; /* the reserve, or NULL. It is closed with this spool. */
};

struct pm_spool_entry {
    char *name;
    const struct pm_spool *spool;
    int folder;
    uid_t uid;
    double bytes; /* with what a file costs beyond its contents */
    double written_unix_s;
};

struct pm_spool_list {
    struct pm_spool_entry *entries;
    size_t count;
    double bytes;
};

/* Makes what is missing, for `sender`. Root calls this before it becomes the sender. */
int pm_spool_open(struct pm_spool *spool, const struct pm_config *config,
                  const struct pm_account *sender, struct pm_error *error);
void pm_spool_close(struct pm_spool *spool);

/* Adds the reports in one of the folders to `list`, and sorts that, oldest first. */
int pm_spool_list(const struct pm_spool *spool, int folder, struct pm_spool_list *list,
                  struct pm_error *error);
void pm_spool_list_free(struct pm_spool_list *list);

/* Puts a file in one of the folders, in place of any of that name, and waits for the disk. */
int pm_spool_write(const struct pm_spool *spool, int folder, const char *name, const char *text,
                   struct pm_error *error);

/* Moves a report from the queue to refused/, and back. */
int pm_spool_refuse(const struct pm_spool *spool, const char *name, const char *reason,
                    struct pm_error *error);
int pm_spool_requeue(const struct pm_spool *spool, const char *name, struct pm_error *error);

/* Whether a file of the spool holds a node's record, and no report. */
bool pm_spool_is_record(const char *name);

/* The name of the file with the reason for a refused report. */
void pm_spool_reason_name(const char *name, char reason[NAME_MAX + 1]);

/* Notes in dropped.log that a report is lost. */
void pm_spool_log_drop(const struct pm_spool *spool, const char *name, const char *reason);

/* Brings the spool under its size by dropping reports of whichever user has the most in it, so
 * that nobody can push out the reports of others. Refused ones go first, then the oldest. It
 * names each in dropped.log, and warns. */
int pm_spool_trim(const struct pm_spool *spool, struct pm_error *error);

/* As pm_spool_open, for the reserve alone. */
int pm_reserve_open(struct pm_spool *reserve, const struct pm_config *config,
                    const struct pm_account *sender, struct pm_error *error);

/* As pm_spool_open, with the reserve as `spool->next` if the node has one. If only the reserve can
 * be opened, it becomes `spool`, and `error` tells what is wrong with the other. */
int pm_spool_open_with_reserve(struct pm_spool *spool, const struct pm_config *config,
                               const struct pm_account *sender, struct pm_error *error);

#endif
