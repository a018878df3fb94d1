/* A node's reports on their way to the portal.
 *
 *   SPOOL/queue/UID-KEY.json     waiting; UID is that of the job's owner
 *   SPOOL/refused/UID-KEY.json   refused for good, with the reason in UID-KEY.reason
 *   SPOOL/state/                 backoff.json (see backoff.h) and dropped.log
 *
 * The three folders belong to the sender alone. Any number of processes may use a spool at once,
 * and may be killed at any point. Functions that write change the working directory.
 */
#ifndef PM_SPOOL_H
#define PM_SPOOL_H

#include <limits.h>
#include <stddef.h>

#include "reporter/send/account.h"

struct pm_spool {
    const char *path;
    int queue, refused, state; /* the folders */
    double bytes_max;
};

struct pm_spool_entry {
    char *name;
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
int pm_spool_list(int folder, struct pm_spool_list *list, struct pm_error *error);
void pm_spool_list_free(struct pm_spool_list *list);

/* Puts a file in one of the folders, in place of any of that name, and waits for the disk. */
int pm_spool_write(const struct pm_spool *spool, int folder, const char *name, const char *text,
                   struct pm_error *error);

/* Moves a report from the queue to refused/, and back. */
int pm_spool_refuse(const struct pm_spool *spool, const char *name, const char *reason,
                    struct pm_error *error);
int pm_spool_requeue(const struct pm_spool *spool, const char *name, struct pm_error *error);

/* The name of the file with the reason for a refused report. */
void pm_spool_reason_name(const char *name, char reason[NAME_MAX + 1]);

/* Brings the spool under its size by dropping reports of whichever user has the most in it, so
 * that nobody can push out the reports of others. Refused ones go first, then the oldest. It
 * names each in dropped.log, and warns. */
int pm_spool_trim(const struct pm_spool *spool, struct pm_error *error);

#endif
