/* Finds and starts the other parts of an installed tree, wherever that tree has been moved. */
#ifndef PM_INSTALL_H
#define PM_INSTALL_H

#include <limits.h>

#include "reporter/base/error.h"

/* Resolves `relative` against the folder of the running program, which for a command is
 * lib/popmeter. Fails if there is no such file. */
int pm_install_path(const char *relative, char path[PATH_MAX], struct pm_error *error);

/* The environment for starting one of popmeter's own programs. The dynamic loader's variables
 * (LD_*) are renamed in it, so the program loads the libraries that it was built with, whatever the
 * job's are. It gets the variables back before its main runs, and passes them on to its children.
 * The result is valid until the next call or a change of the environment. Not thread-safe. */
char **pm_install_environment(void);

#endif
