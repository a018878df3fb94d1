/* Files that are whole or absent. */
#ifndef PM_FILE_H
#define PM_FILE_H

#include <stddef.h>
#include <sys/types.h>

#include "reporter/util/error.h"

/* Puts `data` at `path`, so that a kill at any point leaves the old file or the new one. `mode` is
 * subject to the umask. A link at `path` is replaced, not followed. */
int pm_file_replace(const char *path, const void *data, size_t size, mode_t mode,
                    struct pm_error *error);

/* The same for a path that a user chose: a link is followed, an existing file keeps its
 * permissions, and a device or a pipe is written into. */
int pm_file_write_output(const char *path, const void *data, size_t size, struct pm_error *error);

#endif
