/* Finds the other parts of an installed tree, wherever that tree has been moved. */
#ifndef PM_INSTALL_H
#define PM_INSTALL_H

#include <limits.h>

#include "reporter/util/error.h"

/* Resolves `relative` against the folder of the running program, which for a command is
 * lib/popmeter. Fails if there is no such file. */
int pm_install_path(const char *relative, char path[PATH_MAX], struct pm_error *error);

#endif
