/* A node's side of the exchange with its gatherer. See reporter/delivery/gather/message.h. */
#ifndef PM_EXCHANGE_H
#define PM_EXCHANGE_H

#include "reporter/delivery/gather/message.h"
#include "reporter/delivery/node/pages.h"

/* Returns a socket to the run's gatherer. */
int pm_exchange_open(const struct pm_run *run, double deadline, struct pm_error *error);

/* The same for what only the job's box needs. It tries briefly, and not at all behind a firewall.
 */
int pm_exchange_open_briefly(const char *supervisor, const char *job_dir);

/* Sends a node's record of the job, if the gatherer can be reached so. */
void pm_exchange_record(const char *supervisor, const char *job_dir, const char *text);

/* Sends the digest of a report. If the run `can_spare` its box, the result may say that it is to.
 */
bool pm_exchange_digest(int gatherer, const json_t *report, bool can_spare);

/* The start of a message about this node's part of the run. */
struct pm_header pm_exchange_header(const struct pm_run *run, enum pm_message_kind kind);

/* Sends the node's summary and profiles, and waits for LEAD or DONE. Free the answer. */
int pm_exchange_part(int gatherer, const struct pm_run *run, const struct pm_summary *summary,
                     struct pm_message *answer, double deadline, struct pm_error *error);

/* Puts the merged summary of a LEAD message in `summary`, and its profiles in the run's folder. */
int pm_exchange_take_lead(const struct pm_run *run, const struct pm_message *lead,
                          struct pm_summary *summary, struct pm_error *error);

/* Sends REPORT, in which `path` and `text` may be NULL. False if the gatherer has not taken it. */
bool pm_exchange_report(int gatherer, const struct pm_run *run, uint32_t flags, const char *path,
                        const char *text);

#endif
