/* Starts `popmeter-collect watch`, which reports runs while the step goes on. A site with snapshots
 * needs it from the start. Any other needs it only once a run has ended in a container. */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "reporter/base/seconds.h"
#include "spank/plugin.h"

static struct {
    const struct pm_job *job; /* while the helper is yet to be started */
    double due;
    int keepalive; /* the helper ends when this is closed */
} collector = {.keepalive = -1};

static int start_helper(const struct pm_job *job, struct pm_error *error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return pm_fail(error, "cannot watch the job's runs: %m");
    collector.keepalive = ends[1];
    int status = pm_helper_run(job, "watch", ends[0], error);
    close(ends[0]);
    return status;
}

int pm_collector_start(const struct pm_job *job, struct pm_error *error)
{
    if (pm_config_takes_snapshots(job->config))
        return start_helper(job, error);
    collector.job = job;
    return 0;
}

double pm_collector_look(void)
{
    const struct pm_job *job = collector.job;
    struct pm_error error;

    if (!job)
        return INFINITY;
    if (pm_monotonic_seconds() < collector.due)
        return collector.due;
    if (pm_has_uncollected_run(job->handover, job->namespace)) {
        collector.job = NULL;
        if (start_helper(job, &error) < 0)
            slurm_error("popmeter: %s; the job goes on", error.text);
    }
    return collector.due = pm_monotonic_seconds() + PM_UNCOLLECTED_LOOK_S;
}

void pm_collector_stop(void)
{
    if (collector.keepalive >= 0)
        close(collector.keepalive);
    collector.keepalive = -1;
    collector.job = NULL;
}
