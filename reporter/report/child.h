/* Runs a program and reads what it prints. */
#ifndef PM_CHILD_H
#define PM_CHILD_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "reporter/util/error.h"

struct pm_child {
    pid_t pid;
    int input; /* nothing is written to it; it ends when we close it, or die */
    FILE *output;
};

/* `program` is looked for in PATH. With `errors`, the output has its stderr too. */
int pm_child_start(struct pm_child *child, const char *program, const char *const *words,
                   bool errors, struct pm_error *error);

void pm_child_close_input(struct pm_child *child);

/* Closes both ends and waits. Gives the exit status, or 128 plus the signal that ended it. */
int pm_child_finish(struct pm_child *child);

#endif
