/* The checks of `popmeter doctor --site`. */
#ifndef PM_SITE_DOCTOR_H
#define PM_SITE_DOCTOR_H

#include <limits.h>
#include <stdbool.h>

#include "reporter/config/config.h"

enum pm_finding {
    PM_FINDING_OK,
    PM_FINDING_NOTE,  /* it works, or cannot be checked from here */
    PM_FINDING_FAULT, /* reports are lost or not safe */
};

/* Prints one line of the result. */
void pm_doctor_say(enum pm_finding finding, const char *subject, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Checks Slurm's side. Gives the file that plugstack.conf names as config=, or "". */
void pm_doctor_check_plugin(char config[PATH_MAX]);

/* Runs a job of one task, to see that the plugin switches the monitor on in it. */
void pm_doctor_check_job(const struct pm_config *config);

#endif
