/* The environment that turns the monitor on in everything that a command starts. */
#ifndef PM_ENVIRONMENT_H
#define PM_ENVIRONMENT_H

#include "reporter/util/error.h"

/* Adds the preload to LD_PRELOAD, after the user's own entries. */
int pm_environment_preload(struct pm_error *error);

/* Sets a variable to the absolute form of `path`, or with NULL of its own value if it has one. */
void pm_environment_path(const char *name, const char *path);

/* Open MPI's mpirun gives ranks on other nodes only the variables that it is told to. */
void pm_environment_forward(void);

#endif
