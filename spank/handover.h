/* Moves a job's reports from its user's folder into the spool.
 *
 * Two processes do it, joined by a socket. One has the rights of the job's user and reads the
 * files, so a link leads nowhere that the user could not go. The other has those of the sender, and
 * trusts nothing that it is sent. A message is a uint32_t size and that many bytes. The answer is
 * one byte, which says that the file may go.
 */
#ifndef PM_HANDOVER_H
#define PM_HANDOVER_H

#include "reporter/delivery/job/record.h"
#include "reporter/delivery/spool/spool.h"

struct pm_handover {
    const struct pm_config *config;
    struct pm_account user;
    char folder[PATH_MAX]; /* the user's */
    int records;           /* the folder with the records of the job and its steps */
    struct pm_record job;
    const char *step; /* that has ended or is watched; "" when the job has ended */
    char **ended;     /* the --ended options for popmeter-finish, up to a NULL */
    bool snapshot;    /* whether to report live runs too */
};

/* As the user: turns the pages of dead runs into reports, and sends every report. */
int pm_handover_offer(const struct pm_handover *handover, int peer, struct pm_error *error);

/* As the user: empties the folder. */
void pm_handover_clean(const struct pm_handover *handover);

/* As the sender: checks each report, fills in its job from Slurm's records, and spools it. */
int pm_handover_accept(const struct pm_handover *handover, const struct pm_spool *spool, int peer,
                       struct pm_error *error);

#endif
