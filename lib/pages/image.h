/* A rank in a container is reported from outside it. See lib/preload/container.c. */
#ifndef PM_IMAGE_H
#define PM_IMAGE_H

#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

/* Is set in a container that popmeter has followed a job into. */
#define PM_CONTAINER "POPMETER_CONTAINER"

/* If the file is part of that container's image, changes its path to one that leads nowhere. The
 * node may have another file at the same path, which would give wrong names to its functions. */
void pm_mark_if_in_image(char *path, size_t size);

/* The file with which a run that has ended there asks the plugin to report it. It has the host's
 * name, in case the nodes share the job's folder. */
static inline void pm_uncollected_path(const char *job_dir, char path[PATH_MAX])
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    snprintf(path, PATH_MAX, "%.*s/uncollected-%s", PATH_MAX / 2, job_dir, host);
}

#endif
