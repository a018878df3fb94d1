#include "lib/pages/unmeasured.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* With the host's name, in case the nodes share the folder. */
static void name_note(char path[PATH_MAX], const char *job_dir, int number)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    snprintf(path, PATH_MAX, "%s/.unmeasured-%s-%d", job_dir, host, number);
}

void pm_unmeasured_note(const char *job_dir, const char *reason)
{
    char path[PATH_MAX];

    for (int number = 0; number < PM_UNMEASURED_MAX; number++) {
        name_note(path, job_dir, number);
        if (symlink(reason, path) == 0 || errno != EEXIST)
            return;
    }
}

bool pm_unmeasured_read(int base, const char *job_dir, int number, char reason[PM_REASON_SIZE])
{
    char path[PATH_MAX];

    name_note(path, job_dir, number);
    ssize_t length =
        number < PM_UNMEASURED_MAX ? readlinkat(base, path, reason, PM_REASON_SIZE - 1) : -1;
    reason[length < 0 ? 0 : length] = 0;
    return length > 0;
}
