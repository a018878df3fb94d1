/* Starts other programs, reads what they print, and waits for them.
 *
 * The Slurm plugin links this, so it uses libc alone. pm_spawn, pm_wait and pm_read_until keep no
 * state and run none of the caller's code in the child, so they are safe in a threaded process. */
#ifndef PM_CHILD_H
#define PM_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

#include "reporter/base/error.h"

enum { PM_FD_INHERIT = -1, PM_FD_NULL = -2 /* /dev/null, for reading */ };

struct pm_spawn {
    const char *program;      /* looked for in PATH unless it has a slash */
    const char *const *words; /* its argv */
    char *const *environment; /* NULL for this process's */
    const int *fds;           /* fds[i] becomes the child's descriptor i, in rising order of i */
    int fd_count;
    /* If set, the child starts with this mask, default signal actions and its own process group. */
    const sigset_t *isolated_mask;
};

pid_t pm_spawn(const struct pm_spawn *spawn, struct pm_error *error);

/* Returns the wait status of a child, or 0 if the child has been reaped elsewhere. */
int pm_wait(pid_t pid);

/* Runs one of popmeter's programs, named as for pm_install_path, with this process's environment
 * and descriptors. Returns its wait status, or -1. */
int pm_spawn_and_wait(const char *name, const char *const *words, struct pm_error *error);

/* One read(2) that gives up at `deadline`, in pm_monotonic_seconds, and then returns -1. */
ssize_t pm_read_until(int fd, void *bytes, size_t size, double deadline);

/* Closes inherited descriptors: `lowest` and all above it. glibc has closefrom only since 2.34. */
void pm_close_from(int lowest);

/* A child whose output is read through a pipe. */
struct pm_child {
    pid_t pid;
    int input; /* nothing is written to it; it ends when we close it, or die */
    FILE *output;
};

/* `program` is looked for in PATH. With `errors`, the output has its stderr too. */
int pm_child_start(struct pm_child *child, const char *program, const char *const *words,
                   bool errors, struct pm_error *error);

/* The same for one of popmeter's own programs, which gets pm_install_environment. */
int pm_child_start_own(struct pm_child *child, const char *path, const char *const *words,
                       struct pm_error *error);

void pm_child_close_input(struct pm_child *child);

/* Closes both ends and waits. Gives the exit status, or 128 plus the signal that ended it. */
int pm_child_finish(struct pm_child *child);

#endif
