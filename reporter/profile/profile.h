/* The function profile of `popmeter run --profile`: a report's "profile" object. */
#ifndef PM_PROFILE_H
#define PM_PROFILE_H

#include <jansson.h>

/* Adds "profile" from the records in a run's folder, whose ranks may be alive, finished or dead.
 * Does nothing if there are none. It reads the run's executables, and needs $(LIBDW_LIBS). */
void pm_profile_attach(json_t *report, const char *run_dir);

#endif
