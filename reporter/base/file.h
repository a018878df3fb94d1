/* Files that are whole or absent. */
#ifndef PM_FILE_H
#define PM_FILE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "reporter/base/error.h"

/* Puts `data` at `path`, so that a kill at any point leaves the old file or the new one. `mode` is
 * subject to the umask. A link at `path` is replaced, not followed. */
int pm_file_replace(const char *path, const void *data, size_t size, mode_t mode,
                    struct pm_error *error);

/* The same for a path that a user chose: a link is followed, an existing file keeps its
 * permissions, and a descriptor, a device or a pipe is written into. */
int pm_file_write_output(const char *path, const void *data, size_t size, struct pm_error *error);

/* Whether `path` stands for a descriptor: it is /dev/stdout, /dev/fd/N, a link to one of them, or
 * the file that stdout or stderr goes to. Replacing that file would lose what others write to it.
 */
bool pm_file_is_descriptor(const char *path);

/* Output for a path that a user chose, or for stdout if that is NULL or "-". What is printed to a
 * path is kept in memory, and goes through pm_file_write_output at the end. */
struct pm_sink {
    const char *path;
    FILE *out;
    char *text;
    size_t size;
};

int pm_sink_open(struct pm_sink *sink, const char *path, struct pm_error *error);

/* Writes nothing to the path if `status`, that of the printing, is negative. `what` is for the
 * message. */
int pm_sink_close(struct pm_sink *sink, int status, const char *what, struct pm_error *error);

#endif
