#include "reporter/util/install.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

int pm_install_path(const char *relative, char path[PATH_MAX], struct pm_error *error)
{
    char self[PATH_MAX], joined[2 * PATH_MAX];

    if (!realpath("/proc/self/exe", self))
        return pm_fail(error, "cannot find this program's own folder: %m");
    snprintf(joined, sizeof joined, "%s/%s", dirname(self), relative);
    if (!realpath(joined, path))
        return pm_fail(error, "%s: %m", joined);
    return 0;
}
