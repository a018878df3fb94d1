/* The checks of `popmeter doctor` and of `popmeter doctor --site`. Each prints its findings. */
#ifndef PM_CHECK_H
#define PM_CHECK_H

#include <limits.h>

#include "reporter/base/config.h"

/* A note is for what works, or cannot be checked from here. */
enum pm_severity { PM_FINE, PM_NOTE, PM_PROBLEM };

/* Print one finding: for a user, with a remedy that may be NULL, or for a site, with a subject. */
void pm_finding(enum pm_severity severity, const char *remedy, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void pm_site_finding(enum pm_severity severity, const char *subject, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* How many findings so far were problems. */
int pm_problems(void);

/* The installed files, the variables and the folders. */
void pm_check_setup(void);

/* Whether the monitor would measure `program`, which is looked for in PATH. It is not run.
 * Returns false for a problem that pm_problems may not have counted. */
bool pm_check_program(const char *program);

/* What a library is: no MPI, one that a monitor serves, or one that none does. */
enum pm_mpi_verdict { PM_MPI_NONE, PM_MPI_SERVED, PM_MPI_UNSERVED };

/* Loads the library into this process, which must link nothing but libc. */
enum pm_mpi_verdict pm_check_library(const char *library);

/* The chain from Slurm's plugin to the portal. `path` is the popmeter.conf to check, or NULL for
 * the one that the plugin reads. A root process ends up as the sender's user. */
void pm_check_site(const char *path, bool run_job);

/* Two steps of that. The first gives the file that plugstack.conf names as config=, or "". The
 * second runs a job of one task, to see that the plugin switches the monitor on in it. */
void pm_check_plugin(char config[PATH_MAX]);
void pm_check_job(const struct pm_config *config);

#endif
