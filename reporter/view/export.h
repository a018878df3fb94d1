/* A report in the formats of other programs. */
#ifndef PM_EXPORT_H
#define PM_EXPORT_H

#include <jansson.h>
#include <stdio.h>

#include "reporter/base/error.h"

/* One table of each of `reports`, an array, under one row of headings. */
int pm_export_csv(FILE *out, const json_t *reports, const char *table, struct pm_error *error);

/* The JSON that TALP writes and TALP-Pages reads. */
int pm_export_talp(FILE *out, const json_t *report, struct pm_error *error);

/* The sections of mpiP's report. */
int pm_export_mpip(FILE *out, const json_t *report, struct pm_error *error);

/* The computed order as a file for SLURM_HOSTFILE: on the nodes of the current Slurm allocation if
 * there is one, else on those of the run. */
int pm_rank_order_write_hostfile(FILE *out, const json_t *report, struct pm_error *error);

/* The same order as the file MPICH_RANK_ORDER of Cray's MPICH. */
int pm_rank_order_write_mpich(FILE *out, const json_t *report, struct pm_error *error);

/* These two fail on a report without a profile. */

/* One line for each call stack: its functions joined by ";", a space, and its samples. */
int pm_profile_write_folded(FILE *out, const json_t *report, struct pm_error *error);

/* TAU's profile.RANK.0.0 for each sampled rank, in a folder that is made if it is missing. */
int pm_profile_write_tau(const char *folder, const json_t *report, struct pm_error *error);

#endif
