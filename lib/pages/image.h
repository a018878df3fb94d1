/* A rank in a container is reported from outside it. See lib/preload/container.c. */
#ifndef PM_IMAGE_H
#define PM_IMAGE_H

#include <stddef.h>

/* Is set in a container that popmeter has followed a job into. */
#define PM_CONTAINER "POPMETER_CONTAINER"

/* If the file is part of that container's image, changes its path to one that leads nowhere. The
 * node may have another file at the same path, which would give wrong names to its functions. */
void pm_mark_if_in_image(char *path, size_t size);

#endif
