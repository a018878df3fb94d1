#include "lib/pages/suspensions.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct pm_suspensions *map_log(const struct pm_page *page, const char *step)
{
    const struct pm_run_info *run = &page->run;
    struct pm_suspensions *log = MAP_FAILED;
    char path[PATH_MAX];
    struct stat info;

    snprintf(path, sizeof path, "%.*s/../%.*s/" PM_SUSPENSIONS_FILE "%.*s",
             (int)sizeof run->job_dir, run->job_dir, PM_HOST, page->host, (int)sizeof run->step,
             step);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size == sizeof *log)
        log = mmap(NULL, sizeof *log, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    if (log == MAP_FAILED)
        return NULL;
    if (log->magic == PM_SUSPENSIONS_MAGIC)
        return log;
    pm_suspensions_unmap(log);
    return NULL;
}

/* The step that a rank's environment names need not be the one that it runs in, as under an mpiexec
 * in salloc's shell. Slurm suspends all steps of a job together, so the outermost serves too. */
const struct pm_suspensions *pm_suspensions_map(const struct pm_page *page)
{
    const char *const steps[] = {page->run.step, "batch", "interactive"};
    const struct pm_suspensions *log = NULL;

    for (size_t i = 0; *page->run.job_dir && !log && i < sizeof steps / sizeof *steps; i++)
        log = map_log(page, steps[i]);
    return log;
}

void pm_suspensions_unmap(const struct pm_suspensions *log)
{
    if (log)
        munmap((void *)log, sizeof *log);
}
