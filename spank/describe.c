/* popmeter-describe JOB: prints what Slurm has allocated to a job and how that stands, as the keys
 *     "job" and "slurm" of a node's record.
 * popmeter-describe JOB UID RECORD: writes the plugin's record of a job whose prolog has not.
 * popmeter-describe --gres NODE: prints what gres.conf says of a node's GPUs.
 *
 * The first two ask Slurm's controller, once. It is a program of its own so that nothing else
 * depends on libslurm, and so that a controller that does not answer holds nothing but this
 * process. */
#define SLURM_BACKWARD_COMPAT /* since 26.05, for slurm_load_job with a job's number */
#include <envz.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <pwd.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "reporter/base/file.h"
#include "reporter/base/json.h"
#include "reporter/base/seconds.h"
#include "reporter/base/values.h"
#include "reporter/delivery/job/record.h"
#include "spank/gres.h"

enum { CONTROLLER_SECONDS = 3 };
enum { UNLIMITED_MINUTES = 365 * 24 * 60 }; /* which backfill gives a job that has no limit */

/* libslurm exports what slurm_init has read, and slurm.h gives only its type. */
extern slurm_conf_t slurm_conf;

static char *record;
static size_t record_size;

static void add_text(const char *name, const char *text)
{
    if (text)
        envz_add(&record, &record_size, name, text);
}

static void add_number(const char *name, uint32_t number)
{
    char text[16];

    snprintf(text, sizeof text, "%u", number);
    add_text(name, text);
}

/* A requeue raises the count while the run that it ends is still on its nodes. */
static bool is_requeued(const job_info_t *job)
{
    return (job->job_state & JOB_STATE_BASE) == JOB_PENDING && job->restart_cnt > 0;
}

/* Without the prolog's word for it, the node's name is taken to be its short host name. */
static void add_gpus(const job_info_t *job)
{
    char node[HOST_NAME_MAX + 1] = "";
    __auto_type nodes = slurm_hostlist_create(job->nodes);

    gethostname(node, sizeof node);
    node[strcspn(node, ".")] = '\0';
    uint32_t place = nodes ? (uint32_t)slurm_hostlist_find(nodes, node) : NO_VAL;
    char *indexes =
        place < job->gres_detail_cnt ? pm_gres_gpu_indexes(job->gres_detail_str[place]) : NULL;

    add_text("SLURMD_NODENAME", node);
    add_text(PM_RECORD_GPUS, indexes);
    free(indexes);
    slurm_hostlist_destroy(nodes);
}

static void add_job(const job_info_t *job)
{
    add_gpus(job);
    add_text("SLURM_JOB_ACCOUNT", job->account);
    add_text("SLURM_JOB_PARTITION", job->partition);
    add_number("SLURM_JOB_RESTART_COUNT", job->restart_cnt - is_requeued(job));
    add_number("SLURM_JOB_NUM_NODES", job->num_nodes);
    add_number("SLURM_JOB_CPUS_PER_NODE", job->num_cpus); /* only their sum is used */
    if (job->het_job_id)
        add_number("SLURM_HET_JOB_ID", job->het_job_id);
}

/* The answer also has the other tasks of an array, or components of a heterogeneous job. */
static const job_info_t *ask_controller(uint32_t id, uint16_t detail, job_info_msg_t **jobs,
                                        struct pm_error *error)
{
    alarm(CONTROLLER_SECONDS);
    bool answered = slurm_load_job(jobs, id, SHOW_ALL | detail) == SLURM_SUCCESS;
    alarm(0);
    for (uint32_t i = 0; answered && i < (*jobs)->record_count; i++)
        if ((*jobs)->job_array[i].job_id == id)
            return &(*jobs)->job_array[i];
    pm_fail(error, "Slurm's controller does not describe job %u", id);
    return NULL;
}

static int write_record(uint32_t id, const char *uid, const char *path, struct pm_error *error)
{
    const struct passwd *user = getpwuid(strtoul(uid, NULL, 10));
    job_info_msg_t *jobs;

    add_number(PM_RECORD_WITHOUT_PROLOG, 1);
    add_text("SLURM_CLUSTER_NAME", slurm_conf.cluster_name);
    add_number("SLURM_JOB_ID", id);
    add_text("SLURM_JOB_USER", user ? user->pw_name : uid);
    /* Written first, since this much is enough for a report if the controller never answers. */
    if (pm_file_replace(path, record, record_size, 0644, error) < 0)
        return -1;
    const job_info_t *job = ask_controller(id, SHOW_DETAIL, &jobs, error);
    if (!job)
        return -1;
    add_job(job);
    return pm_file_replace(path, record, record_size, 0644, error);
}

/* From a list such as "cpu=8,mem=2G,node=2". The job's own counts fall as its nodes complete. */
static double allocated(const job_info_t *job, const char *name, uint32_t otherwise)
{
    for (const char *at = job->tres_alloc_str; at;
         at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
        if (strncmp(at, name, strlen(name)) == 0)
            return strtod(at + strlen(name), NULL);
    return otherwise;
}

static const char *state_of(const job_info_t *job)
{
    static const char *const names[] = {
        [JOB_PENDING] = "PENDING",     [JOB_RUNNING] = "RUNNING",     [JOB_SUSPENDED] = "SUSPENDED",
        [JOB_COMPLETE] = "COMPLETED",  [JOB_CANCELLED] = "CANCELLED", [JOB_FAILED] = "FAILED",
        [JOB_TIMEOUT] = "TIMEOUT",     [JOB_NODE_FAIL] = "NODE_FAIL", [JOB_PREEMPTED] = "PREEMPTED",
        [JOB_BOOT_FAIL] = "BOOT_FAIL", [JOB_DEADLINE] = "DEADLINE",   [JOB_OOM] = "OUT_OF_MEMORY"};
    uint32_t state = job->job_state & JOB_STATE_BASE;

    return is_requeued(job)                       ? "REQUEUED"
           : state < sizeof names / sizeof *names ? names[state]
                                                  : NULL;
}

/* A requeue has reset the times. Of the others, the end is in the future while the job runs. */
static void set_times(json_t *slurm, const job_info_t *job)
{
    uint32_t state = job->job_state & JOB_STATE_BASE;
    double now = pm_clock_seconds(CLOCK_REALTIME), last = (double)job->end_time;
    double ended = state > JOB_SUSPENDED ? fmin(fmax(now, last), last + 0.999) : now;
    /* suspend_time is that of the last suspension or resumption. */
    double until = state == JOB_SUSPENDED ? ended : (double)job->suspend_time;

    pm_json_set(slurm, "ended_unix_s", pm_json_real(ended));
    if (state == JOB_PENDING)
        return;
    pm_json_set(slurm, "started_unix_s", pm_json_real((double)job->start_time));
    if (job->suspend_time)
        pm_json_set(slurm, "suspended_s",
                    pm_json_real(fmax(0, until - (double)(job->start_time + job->pre_sus_time))));
}

/* For a heterogeneous job: the sums, and the largest request of memory. */
static void set_sizes(json_t *slurm, const job_info_msg_t *jobs, const job_info_t *first)
{
    double cpus = 0, nodes = 0, memory = NAN, components = 0, gpus = 0, shares = 0;

    for (const job_info_t *job = jobs->job_array; job < jobs->job_array + jobs->record_count;
         job++) {
        if (job != first && (!first->het_job_id || job->het_job_id != first->job_id))
            continue;
        double own_cpus = allocated(job, "cpu=", job->num_cpus);
        double own_nodes = allocated(job, "node=", job->num_nodes);
        double mib = (double)(job->pn_min_memory & ~MEM_PER_CPU) *
                     (job->pn_min_memory & MEM_PER_CPU ? own_cpus / own_nodes : 1);

        cpus += own_cpus;
        nodes += own_nodes;
        components++;
        gpus += pm_gres_count(job->gres_total, "gpu");
        shares += pm_gres_count(job->gres_total, "shard") + pm_gres_count(job->gres_total, "mps");
        if (mib > 0 && job->pn_min_memory != NO_VAL64)
            memory = fmax(memory, mib * (1 << 20));
    }
    json_object_update_new(slurm,
                           json_pack("{so so so so}", "cpus", pm_json_count(cpus), "nodes",
                                     pm_json_count(nodes), "components", pm_json_count(components),
                                     "memory_bytes", pm_json_count(memory)));
    if (gpus > 0)
        pm_json_set(slurm, "gpus", pm_json_count(gpus));
    if (shares > 0)
        pm_json_set(slurm, "shares_gpus", json_true());
}

static json_t *text_of(const char *text)
{
    return pm_value_text(text ? text : "", 256);
}

static json_t *identity_of(const job_info_t *job)
{
    const struct passwd *user = getpwuid(job->user_id);
    bool is_task = job->array_job_id && job->array_task_id != NO_VAL;

    return json_pack("{so so so so so si so so so}", "cluster", text_of(slurm_conf.cluster_name),
                     "id", json_sprintf("%u", job->job_id), "name", text_of(job->name), "account",
                     text_of(job->account), "partition", text_of(job->partition), "restart",
                     job->restart_cnt - is_requeued(job), "user",
                     user ? text_of(user->pw_name) : json_sprintf("%u", job->user_id), "array_id",
                     is_task ? json_sprintf("%u", job->array_job_id) : json_null(), "array_task",
                     is_task ? json_sprintf("%u", job->array_task_id) : json_null());
}

/* Takes over `value`. */
static int print(json_t *value, struct pm_error *error)
{
    int status = json_dumpf(value, stdout, JSON_COMPACT) < 0 || fflush(stdout) != 0
                     ? pm_fail(error, "cannot write: %m")
                     : 0;

    json_decref(value);
    return status;
}

static int print_job(uint32_t id, struct pm_error *error)
{
    job_info_msg_t *jobs;
    const job_info_t *job = ask_controller(id, 0, &jobs, error);

    if (!job)
        return -1;
    if (job->het_job_id && job->het_job_id != id) /* the first component speaks for all */
        return print(json_object(), error);
    bool has_code = (job->job_state & JOB_STATE_BASE) > JOB_SUSPENDED && job->exit_code != NO_VAL;
    json_t *slurm = json_pack(
        "{ss? so sb sb so}", "state", state_of(job), "exit_code",
        pm_json_count(has_code ? WEXITSTATUS(job->exit_code) : NAN), "batch", job->batch_flag,
        "exclusive", job->shared == JOB_SHARED_NONE, "time_limit_s",
        pm_json_count(job->time_limit < UNLIMITED_MINUTES ? 60.0 * job->time_limit : NAN));

    set_sizes(slurm, jobs, job);
    set_times(slurm, job);
    return print(json_pack("{so so}", "job", identity_of(job), "slurm", slurm), error);
}

/* gres.conf lies beside slurm.conf, also in the cache of a configless node. */
static int print_gres(const char *node, struct pm_error *error)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s", slurm_conf.slurm_conf ? slurm_conf.slurm_conf : "");
    return print(pm_gres_conf_read(dirname(path), node), error);
}

int main(int argc, char **argv)
{
    struct pm_error error;

    if (argc < 2 || argc > 4 || (argc == 3) != (strcmp(argv[1], "--gres") == 0)) {
        pm_warn("popmeter-describe is for the Slurm plugin and `popmeter job` to run");
        return 2;
    }
    uint32_t id = strtoul(argv[1], NULL, 10);

    slurm_init(NULL);
    int status = argc == 2   ? print_job(id, &error)
                 : argc == 3 ? print_gres(argv[2], &error)
                             : write_record(id, argv[2], argv[3], &error);
    if (status < 0)
        pm_warn("%s", error.text);
    _exit(status < 0); /* libslurm has no way to free what slurm_init has made in all releases */
}
