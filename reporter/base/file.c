#include "reporter/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { LINKS_MAX = 40 }; /* that Linux follows in one path */

static int write_all(int fd, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, data, size);
        if (written < 0 && errno == EAGAIN) /* an inherited descriptor may be non-blocking */
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        if (written < 0 && (errno == EINTR || errno == EAGAIN))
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

/* N if `path` leads to /proc/PID/fd/N, as /dev/stdout and /dev/fd/N do, and else -1. realpath would
 * follow that last link too, so the links are followed here, one at a time. */
static int descriptor_in_path(const char *path)
{
    char current[PATH_MAX], target[PATH_MAX], copy[PATH_MAX];
    struct statfs system;

    snprintf(current, sizeof current, "%s", path);
    for (int links = 0; links < LINKS_MAX; links++) {
        const char *folder = dirname(memcpy(copy, current, sizeof copy));
        const char *slash = strrchr(current, '/'), *name = slash ? slash + 1 : current;

        if (*name && !name[strspn(name, "0123456789")] && statfs(folder, &system) == 0 &&
            system.f_type == PROC_SUPER_MAGIC)
            return (int)strtol(name, NULL, 10);
        ssize_t length = readlink(current, target, sizeof target);
        if (length <= 0)
            break;
        snprintf(current, sizeof current, "%s/%.*s", *target == '/' ? "" : folder, (int)length,
                 target);
    }
    return -1;
}

static bool is_open_as(int fd, const struct stat *file)
{
    struct stat opened;

    return fstat(fd, &opened) == 0 && opened.st_dev == file->st_dev &&
           opened.st_ino == file->st_ino;
}

/* This process's descriptor for `file`: the one that `path` names, stdout, stderr, or else -1. */
static int open_descriptor(const char *path, const struct stat *file)
{
    int named = descriptor_in_path(path);

    if (is_open_as(named, file))
        return named;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (is_open_as(fd, file) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return fd;
    return -1;
}

bool pm_file_is_descriptor(const char *path)
{
    struct stat file;

    if (descriptor_in_path(path) >= 0)
        return true;
    return stat(path, &file) == 0 && open_descriptor(path, &file) >= 0;
}

static int write_stream(const char *path, const void *data, size_t size, struct pm_error *error)
{
    struct stat file;
    int status = 0, existing = stat(path, &file) == 0 ? open_descriptor(path, &file) : -1;
    /* Opening the file again would give an offset that its other writers do not share. */
    int fd = existing >= 0 ? existing : open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);

    if (existing >= 0)
        fflush(NULL);
    if (fd < 0 || write_all(fd, data, size) < 0)
        status = pm_fail(error, "cannot write %s: %m", path);
    if (fd != existing)
        close(fd);
    return status;
}

int pm_file_write_output(const char *path, const void *data, size_t size, struct pm_error *error)
{
    char target[PATH_MAX];
    struct stat existing;

    if (pm_file_is_descriptor(path))
        return write_stream(path, data, size, error);
    if (stat(path, &existing) < 0)
        return pm_file_replace(path, data, size, 0666, error);
    if (S_ISREG(existing.st_mode) && realpath(path, target))
        return pm_file_replace(target, data, size, existing.st_mode & 0777, error);
    return write_stream(path, data, size, error);
}

int pm_sink_open(struct pm_sink *sink, const char *path, struct pm_error *error)
{
    *sink = (struct pm_sink){.path = path && strcmp(path, "-") != 0 ? path : NULL};
    sink->out = sink->path ? open_memstream(&sink->text, &sink->size) : stdout;
    return sink->out ? 0 : pm_fail(error, "out of memory");
}

int pm_sink_close(struct pm_sink *sink, int status, const char *what, struct pm_error *error)
{
    if (status >= 0 && (fflush(sink->out) != 0 || ferror(sink->out)))
        status = pm_fail(error, "cannot write %s: %m", what);
    if (!sink->path)
        return status;
    fclose(sink->out);
    if (status >= 0)
        status = pm_file_write_output(sink->path, sink->text, sink->size, error);
    free(sink->text);
    return status;
}
