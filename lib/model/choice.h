/* Whether a process is monitored, and by which monitor. The preload acts on these answers and
 * `popmeter doctor` explains them. */
#ifndef PM_CHOICE_H
#define PM_CHOICE_H

#include <stdbool.h>

#define PM_PRELOAD_FILE "libpopmeter-preload.so"

/* Reads "on" or "off" as people type them. `fallback` is for NULL and for any other text. */
bool pm_switch_is_on(const char *value, bool fallback);

/* `patterns` is a comma-separated list of shell patterns, or NULL. One with a slash is held against
 * the whole of `path`, any other against its last part. */
bool pm_is_excluded(const char *patterns, const char *path);

/* Names the ABI of the MPI library behind a dlopen handle: "mpich", "openmpi", or NULL. */
const char *pm_mpi_abi(void *library);

/* Takes the preload out of a value of LD_PRELOAD, in place. */
void pm_remove_preload(char *list);

#endif
