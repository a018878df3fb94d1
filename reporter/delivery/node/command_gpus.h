/* The GPUs of `popmeter run`'s command, which popmeter-gpus samples. */
#ifndef PM_NODE_COMMAND_GPUS_H
#define PM_NODE_COMMAND_GPUS_H

#include <jansson.h>

#include "reporter/base/config.h"

struct pm_command_gpus {
    int usage, keepalive; /* -1 without a sampler, which ends when the second is closed */
    double started_unix_s, started;
};

/* After pm_supervisor_start, whose variable marks the command's processes. With no `config` it
 * starts nothing. */
void pm_command_gpus_start(struct pm_command_gpus *gpus, const struct pm_config *config);

/* Takes the figures when the command has ended, without waiting for the sampler. Gives their
 * account, or NULL if the command could see no GPU. */
json_t *pm_command_gpus_stop(struct pm_command_gpus *gpus, const char *program,
                             const struct pm_config *config);

/* Prints the box, and writes the JSON beside the file of POPMETER_OUTPUT. */
void pm_command_gpus_show(const json_t *account, const struct pm_config *config);

#endif
