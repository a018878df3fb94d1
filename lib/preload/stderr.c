/* The job's standard error: the file that descriptor 2 was when the process started. A program may
 * close that descriptor, and its next file then gets the number. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/preload/preload.h"

static struct stat original;
static bool had_stderr;
static int copy = -1;

static bool describe(int fd, struct stat *file)
{
    return fd >= 0 && fstat(fd, file) == 0;
}

__attribute__((constructor)) static void note_stderr(void)
{
    int cause = errno;

    had_stderr = describe(STDERR_FILENO, &original);
    errno = cause;
}

static bool is_original(int fd)
{
    struct stat file;

    return had_stderr && describe(fd, &file) && file.st_dev == original.st_dev &&
           file.st_ino == original.st_ino;
}

int pm_job_stderr(void)
{
    return is_original(copy) ? copy : is_original(STDERR_FILENO) ? STDERR_FILENO : -1;
}

void pm_keep_stderr(bool keep)
{
    /* The program may have closed the copy too, and be using its number. */
    if (is_original(copy) && fcntl(copy, F_GETFD) == FD_CLOEXEC)
        close(copy);
    copy = keep && is_original(STDERR_FILENO) ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3) : -1;
}

void pm_warn_once(const char *text)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    char line[1024];
    sigset_t broken_pipe, before;

    if (atomic_flag_test_and_set(&warned))
        return;
    int length = snprintf(line, sizeof line, "popmeter: %.1000s\n", text);
    for (int i = 0; i < length - 1; i++)
        if ((unsigned char)line[i] < ' ')
            line[i] = '?';
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigprocmask(SIG_BLOCK, &broken_pipe, &before); /* on Linux, this thread's mask */
    if (write(pm_job_stderr(), line, length) < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    sigprocmask(SIG_SETMASK, &before, NULL);
}
