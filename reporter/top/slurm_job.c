#include "reporter/top/slurm_job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/base/install.h"
#include "reporter/base/layout.h"
#include "reporter/delivery/job/record.h"

/* Inside another allocation, srun and squeue would take its settings for options. */
static void forget_slurm_options(void)
{
    static const char *const kept[] = {"SLURM_CONF", "SLURM_JWT", "SLURM_CLUSTERS"};

    for (char **entry = environ; *entry;) {
        bool forget = !strncmp(*entry, "SLURM_", 6) || !strncmp(*entry, "SRUN_", 5) ||
                      !strncmp(*entry, "SQUEUE_", 7);
        char name[256];

        for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
            forget &= strncmp(*entry, kept[i], strlen(kept[i])) != 0;
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        if (forget && getenv(name) && unsetenv(name) == 0)
            entry = environ;
        else
            entry++;
    }
    setenv("POPMETER", "off", 1);
    setenv(PM_VIEWER_VARIABLE, "1", 1);
}

/* Takes a line of squeue's, such as "18 2 RUNNING 17+1". */
static int add_component(struct pm_slurm_job *job, const char *name, const char *line,
                         struct pm_error *error)
{
    char id[32], nodes[16], state[32], shown[64];

    if (sscanf(line, "%31s %15s %31s %63s", id, nodes, state, shown) != 4 || *id < '0' || *id > '9')
        return pm_fail(error, "cannot find job %s: %s", name, line);

    const char *plus = strchr(shown, '+');
    unsigned long component = plus ? strtoul(plus + 1, NULL, 10) : 0;

    if (!plus && job->components)
        return pm_fail(error, "job %s is an array; name one task, as in %s", name, shown);
    if (component >= PM_COMPONENTS_MAX)
        return pm_fail(error, "job %s has more than %d components", name, PM_COMPONENTS_MAX);
    job->id = strtoul(id, NULL, 10) - component;
    job->heterogeneous = plus;
    if (job->components <= (int)component)
        job->components = (int)component + 1;
    if (strcmp(state, "RUNNING") == 0)
        job->nodes += job->nodes_of[component] = (int)strtol(nodes, NULL, 10);
    else if (!*job->other_state)
        snprintf(job->other_state, sizeof job->other_state, "%s", state);
    return 0;
}

static int ask_squeue(const char *name, struct pm_slurm_job *job, struct pm_error *error)
{
    const char *const words[] = {
        "squeue", "--noheader", "--states=all", "--format=%A %D %T %i", "--jobs", name, NULL};
    struct pm_child squeue;
    char line[400];
    int status = 0;

    *job = (struct pm_slurm_job){0};
    if (pm_child_start(&squeue, "squeue", words, true, error) < 0)
        return pm_fail(error, "a running job is reached through Slurm: %s", error->text);
    while (status == 0 && fgets(line, sizeof line, squeue.output)) {
        line[strcspn(line, "\n")] = '\0';
        status = add_component(job, name, line, error);
    }
    if ((pm_child_finish(&squeue) != 0 || !job->components) && status == 0)
        return pm_fail(error, "cannot find job %s", name);
    return status;
}

int pm_slurm_job_find(const char *name, struct pm_slurm_job *job, struct pm_error *error)
{
    char id[64];

    forget_slurm_options();
    snprintf(id, sizeof id, "%.*s", (int)strcspn(name, ".+"), name);
    if (ask_squeue(id, job, error) < 0)
        return -1;
    /* Only the first component's id lists them all. */
    if (job->heterogeneous && job->id != strtoul(id, NULL, 10)) {
        snprintf(id, sizeof id, "%lu", job->id);
        if (ask_squeue(id, job, error) < 0)
            return -1;
    }
    if (job->nodes < 1)
        return pm_fail(error, "job %s is not running, but %s%s", id, job->other_state,
                       strcmp(job->other_state, "PENDING") ? "; try popmeter report" : "");
    return 0;
}

int pm_slurm_job_start_feeds(const struct pm_slurm_job *job,
                             const struct pm_source_options *options, struct pm_child *srun,
                             struct pm_error *error)
{
    enum { WORDS_EACH = 24 };
    char self[PATH_MAX], jobid[32], watched[128], components[32], interval[32], first[32];
    char own[PM_COMPONENTS_MAX][2][32];
    const char *step = strchrnul(options->job, '.');
    const char *words[PM_COMPONENTS_MAX * WORDS_EACH], **word = words;

    /* srun passes the user's LD_LIBRARY_PATH on, and only the popmeter command is immune to it. */
    if (pm_install_path(PM_COMMANDS_TO_BIN "/popmeter", self, error) < 0)
        return -1;
    snprintf(jobid, sizeof jobid, "--jobid=%lu", job->id);
    snprintf(watched, sizeof watched, "--job=%lu%.*s", job->id, (int)strcspn(step, "+"), step);
    snprintf(components, sizeof components, "--components=%d", job->components);
    snprintf(first, sizeof first, "--feed=%g", options->first_interval);
    snprintf(interval, sizeof interval, "--interval=%g", options->interval);
    for (int i = 0; i < job->components; i++) {
        char *group = own[i][0], *nodes = own[i][1];
        const char *const each[] = {"--nodes",
                                    nodes,
                                    "--ntasks",
                                    nodes,
                                    "--ntasks-per-node=1",
                                    "--cpus-per-task=1",
                                    "--overlap",
                                    "--cpu-bind=none",
                                    "--mpi=none",
                                    "--chdir=/",
                                    "--quiet",
                                    "--job-name=popmeter-top",
                                    jobid,
                                    self,
                                    options->command ? options->command : "top",
                                    watched,
                                    components,
                                    first,
                                    interval};
        _Static_assert(sizeof each / sizeof *each + 3 <= WORDS_EACH, "too many words");

        if (!job->nodes_of[i])
            continue;
        snprintf(group, sizeof own[i][0], "--het-group=%d", i);
        snprintf(nodes, sizeof own[i][1], "%d", job->nodes_of[i]);
        *word = word == words ? "srun" : ":";
        word++;
        if (job->heterogeneous)
            *word++ = group;
        word = mempcpy(word, each, sizeof each);
    }
    *word = NULL;
    return pm_child_start(srun, "srun", words, true, error);
}
