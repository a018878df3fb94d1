#include "reporter/util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_all(int fd, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, data, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return -1;
        data += written;
        size -= written;
    }
    return 0;
}

int pm_file_replace(const char *path, const void *data, size_t size, mode_t mode,
                    struct pm_error *error)
{
    char folder[PATH_MAX], temporary[PATH_MAX + 32];
    unsigned long salt;

    if (getrandom(&salt, sizeof salt, 0) < 0)
        return pm_fail(error, "cannot write %s: %m", path);
    snprintf(folder, sizeof folder, "%s", path);
    snprintf(temporary, sizeof temporary, "%s/.popmeter-%016lx", dirname(folder), salt);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return pm_fail(error, "cannot write %s: %m", path);

    int status = 0;
    if (write_all(fd, data, size) < 0 || fdatasync(fd) < 0 || rename(temporary, path) < 0) {
        status = pm_fail(error, "cannot write %s: %m", path);
        unlink(temporary);
    }
    close(fd);
    return status;
}

int pm_file_write_output(const char *path, const void *data, size_t size, struct pm_error *error)
{
    char target[PATH_MAX];
    struct stat existing;

    if (stat(path, &existing) < 0)
        return pm_file_replace(path, data, size, 0666, error);
    if (S_ISREG(existing.st_mode) && realpath(path, target))
        return pm_file_replace(target, data, size, existing.st_mode & 0777, error);

    int status = 0, fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0 || write_all(fd, data, size) < 0)
        status = pm_fail(error, "cannot write %s: %m", path);
    if (fd >= 0)
        close(fd);
    return status;
}
