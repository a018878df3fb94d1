/* The function profile of `popmeter run --profile`: a report's "profile" object. */
#ifndef PM_PROFILE_H
#define PM_PROFILE_H

#include <jansson.h>
#include <stdio.h>

#include "reporter/util/error.h"

/* Adds "profile" from the records in a run's folder, whose ranks may be alive, finished or dead.
 * Does nothing if there are none. It reads the run's executables, and needs $(LIBDW_LIBS). */
void pm_profile_attach(json_t *report, const char *run_dir);

/* The rest take any valid report. The printer prints nothing for one without a profile, and the
 * writers fail on it. */
void pm_profile_print(FILE *out, const json_t *report);

/* One line for each call stack: its functions joined by ";", a space, and its samples. */
int pm_profile_write_folded(FILE *out, const json_t *report, struct pm_error *error);

/* TAU's profile.RANK.0.0 for each sampled rank, in a folder that is made if it is missing. */
int pm_profile_write_tau(const char *folder, const json_t *report, struct pm_error *error);

#endif
