/* Sends this node's record of job `id` on its way. Root calls these, in popmeter-collect. */
#ifndef PM_SPANK_NODE_RECORD_H
#define PM_SPANK_NODE_RECORD_H

#include "spank/handover.h"

/* On the job's first node: asks Slurm's controller, and keeps the answer for the record. If
 * `control` is a socket, it is the gatherer's, which then gets the record and prints the job's box.
 */
int pm_node_record_ask(const struct pm_handover *handover, const char *id, int control,
                       struct pm_error *error);

/* Sends the record to the gatherer whose address is on the socket `input`. It gives up root. */
int pm_node_record_tell(const struct pm_handover *handover, const char *id, int input,
                        struct pm_error *error);

int pm_node_record_spool(const struct pm_handover *handover, const char *id,
                         struct pm_error *error);

#endif
