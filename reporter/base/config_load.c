/* Which popmeter.conf a command reads. */
#include <stdlib.h>

#include "reporter/base/config.h"
#include "reporter/base/install.h"
#include "reporter/base/layout.h"

struct pm_config *pm_config_load(const char *path, struct pm_error *error)
{
    const char *named = getenv("POPMETER_CONFIG");
    char installed[PATH_MAX];

    if (!path && named && *named)
        path = named;
    if (!path && pm_install_path(PM_COMMANDS_TO_SYSCONF "/popmeter.conf", installed, error) == 0)
        path = installed;
    return pm_config_read(path, error);
}
