/* Decides which jobs get a record, and when a node's part of it is sent. docs/job.md has the way.
 */
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

#include "lib/model/choice.h"
#include "reporter/base/seconds.h"
#include "reporter/delivery/gather/control.h"
#include "spank/plugin.h"

/* Tells a batch job's steps that its gatherer prints a box. Slurm passes SLURM_ variables on
 * whatever --export says. */
#define HAS_JOB_BOX "SLURM_POPMETER_JOB_BOX"

static struct {
    char gatherer[PM_SUPERVISOR_SIZE]; /* where a step sends the node's record; "" for nowhere */
    bool prints_box;                   /* in the batch step */
    double box_from;                   /* the job gets one if it ends after this time */
} accounting;

bool pm_accounting_covers(spank_t spank, const struct pm_config *config, enum pm_choice choice,
                          enum pm_step_kind kind)
{
    if (kind == PM_STEP_SRUN && pm_step_getenv(spank, PM_VIEWER_VARIABLE))
        return false;
    return config->slurm.default_on || choice == PM_CHOICE_ON ||
           pm_step_getenv(spank, "POPMETER_JOB_DIR");
}

void pm_accounting_inherit(spank_t spank, bool batch)
{
    const char *gatherer = pm_step_getenv(spank, PM_SUPERVISOR);

    if (batch)
        spank_unsetenv(spank, HAS_JOB_BOX);
    else if (gatherer && pm_step_getenv(spank, HAS_JOB_BOX))
        snprintf(accounting.gatherer, sizeof accounting.gatherer, "%s", gatherer);
}

static bool uses_utf8(spank_t spank)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *locale = pm_step_getenv(spank, names[i]);
        if (locale && *locale)
            return strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8");
    }
    return false;
}

void pm_accounting_begin_batch(spank_t spank)
{
    const char *least = pm_step_getenv(spank, "POPMETER_MIN_SECONDS");
    int control = pm_supervisor_control();

    if (control >= 0 && uses_utf8(spank))
        pm_control_send(control, PM_CONTROL_UTF8, -1);
    if (control < 0 || !pm_switch_is_on(pm_step_getenv(spank, "POPMETER_BOX"), true))
        return;
    accounting.prints_box = true;
    accounting.box_from = pm_monotonic_seconds() + (least ? strtod(least, NULL) : 0);
    pm_control_send(control, PM_CONTROL_JOB_BOX, -1);
    spank_setenv(spank, HAS_JOB_BOX, "1", 1);
}

int pm_accounting_end_step(const struct pm_job *job, const struct pm_node_usage *node,
                           struct pm_error *error)
{
    int ends[2];

    /* The batch script's node sends its record once, when the script ends. */
    if (!*accounting.gatherer || node->script_runs)
        return 0;
    /* The address holds a secret, so it is kept off the command line. */
    if (pm_control_pair(ends, error) < 0)
        return -1;
    send(ends[0], accounting.gatherer, strlen(accounting.gatherer), MSG_DONTWAIT | MSG_NOSIGNAL);
    int status = pm_helper_run(job, "tell", ends[1], error);
    close(ends[0]);
    close(ends[1]);
    return status;
}

int pm_accounting_end_batch(const struct pm_job *job, struct pm_error *error)
{
    bool box = accounting.prints_box && !(pm_monotonic_seconds() < accounting.box_from);

    if (!box && !pm_config_posts_jobs(job->config))
        return 0;
    return pm_helper_run(job, "ask", box ? pm_supervisor_control() : -1, error);
}

/* Whether `name` is the first in a list such as "r[1-2]n[01-04,7],m1". */
static bool starts_list(const char *list, const char *name)
{
    while (*list && *list != ',') {
        bool range = *list == '[';
        size_t length = range ? strspn(++list, "0123456789") : 1;

        if (strncmp(list, name, length) != 0)
            return false;
        name += length;
        list += range ? strcspn(list, "]") : 0;
        list += *list != '\0';
    }
    return !*name;
}

bool pm_accounting_is_first_node(void)
{
    const char *list =
        getenv("SLURM_JOB_NODELIST") ? getenv("SLURM_JOB_NODELIST") : getenv("SLURM_NODELIST");
    const char *name = getenv("SLURMD_NODENAME");
    const char *whole = getenv("SLURM_HET_JOB_ID"), *id = getenv("SLURM_JOB_ID");

    return list && name && starts_list(list, name) && (!whole || !id || strcmp(whole, id) == 0);
}

static bool has_file(const struct pm_job *job, const char *name)
{
    char path[PATH_MAX + 16];

    snprintf(path, sizeof path, "%s/%s", job->node, name);
    return access(path, F_OK) == 0;
}

/* The first node speaks for the job even if it has run no step, and so no prolog. */
static int ask_for_idle_node(const struct pm_job *job, struct pm_error *error)
{
    if (!job->config->slurm.default_on)
        return 0;
    if (!has_file(job, PM_JOB_RECORD) && pm_job_record_prolog(job, error) < 0)
        return -1;
    int included = pm_job_user_is_included(job) ? pm_job_partition_is_included(job, error) : 0;
    return included <= 0 ? included : pm_helper_run(job, "ask", -1, error);
}

int pm_accounting_end_job(const struct pm_job *job, bool is_first_node, struct pm_error *error)
{
    if (!pm_config_posts_jobs(job->config) || !is_first_node || has_file(job, PM_SLURM_FILE))
        return 0;
    return has_file(job, PM_USAGE_FILE) ? pm_helper_run(job, "ask", -1, error)
                                        : ask_for_idle_node(job, error);
}

bool pm_accounting_has_record(const struct pm_job *job)
{
    return pm_config_posts_jobs(job->config) &&
           (has_file(job, PM_USAGE_FILE) || has_file(job, PM_SLURM_FILE));
}
