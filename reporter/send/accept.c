/* The sender's side of the hand-over. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "reporter/report/report.h"
#include "reporter/send/handover.h"

enum { WARNINGS_MAX = 3 };

/* Adds up a list such as "48(x3),24". */
static double job_cpus(const struct pm_record *job)
{
    char *list = (char *)pm_record_text(job, "SLURM_JOB_CPUS_PER_NODE");
    double total = 0;

    while (list) {
        double cpus = (double)strtol(list, &list, 10);
        total += strncmp(list, "(x", 2) == 0 ? cpus * (double)strtol(list + 2, NULL, 10) : cpus;
        if ((list = strchr(list, ',')))
            list++;
    }
    return total;
}

/* A node knows the CPUs of the whole job, but only its own part of a step's. So a step that has
 * less than the whole job is taken to be on its other nodes what it is on this one. */
static double allocated_cpus(const struct pm_record *job, const struct pm_record *step,
                             double ranks)
{
    double all = job_cpus(job), cpus;

    if (!step)
        return all;
    if (pm_record_number(step, "HAS_ALL_CORES_HERE"))
        cpus = all * (double)pm_record_number(step, "NODES") /
               (double)pm_record_number(job, "SLURM_JOB_NUM_NODES");
    else
        cpus = (double)pm_record_number(step, "CPUS_HERE") *
               (double)pm_record_number(step, "TASKS") /
               (double)pm_record_number(step, "TASKS_HERE");
    /* With more ranks than that, the step only holds the daemons of an mpiexec. */
    return cpus >= ranks ? fmin(cpus, all) : all;
}

/* The steps of a job share its folder, and mpiexec may spread one run over two of them. So a report
 * may choose among the steps that Slurm is running here; else it belongs to the one that ended. */
static const char *find_step(const struct pm_handover *handover, const json_t *report,
                             struct pm_record *record)
{
    const char *candidates[] = {pm_json_text_or(report, "job.step", "batch"), handover->step};

    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++) {
        char name[32];
        if (snprintf(name, sizeof name, PM_STEP_RECORD "%s", candidates[i]) < (int)sizeof name &&
            !strchr(name, '/') && pm_record_read(handover->records, name, record) == 0)
            return candidates[i];
    }
    return NULL;
}

static json_t *text_or_null(const char *text)
{
    json_t *value = json_string(text);

    return value ? value : json_null();
}

static void vouch(const struct pm_handover *handover, json_t *report)
{
    const struct pm_record *job = &handover->job;
    const char *id = pm_record_text(job, "SLURM_JOB_ID");
    const char *whole = pm_record_text(job, "SLURM_HET_JOB_ID");
    struct pm_record record;
    const char *step = find_step(handover, report, &record);
    double ranks = pm_json_number(report, "ranks");
    double cpus = allocated_cpus(job, step && strcmp(step, "batch") != 0 ? &record : NULL, ranks);

    /* All parts of a heterogeneous job's run must carry one id. A node knows only the CPUs of
     * its own component, which are not those of a run that spans several. */
    if (whole && (!step || ranks > (double)pm_record_number(&record, "TASKS")))
        cpus = NAN;
    if (whole && !(id && pm_json_text_is(report, "job.id", id)))
        id = whole;
    pm_json_set(report, "job.step", text_or_null(step));
    pm_json_set(report, "job.id", text_or_null(id));
    pm_json_set(report, "job.cluster", text_or_null(pm_record_text(job, "SLURM_CLUSTER_NAME")));
    pm_json_set(report, "job.user", text_or_null(pm_record_text(job, "SLURM_JOB_USER")));
    pm_json_set(report, "job.account", text_or_null(pm_record_text(job, "SLURM_JOB_ACCOUNT")));
    pm_json_set(report, "job.partition", text_or_null(pm_record_text(job, "SLURM_JOB_PARTITION")));
    pm_json_set(report, "job.restart",
                json_integer(pm_record_number(job, "SLURM_JOB_RESTART_COUNT")));
    pm_json_set(report, "job.cores", pm_json_count(cpus > 0 ? cpus : NAN));
    const struct pm_record *array = step && pm_record_number(&record, "ARRAY_ID") ? &record : NULL;
    pm_json_set(report, "job.array_id",
                text_or_null(array ? pm_record_text(array, "ARRAY_ID") : NULL));
    pm_json_set(report, "job.array_task",
                text_or_null(array ? pm_record_text(array, "ARRAY_TASK") : NULL));
    json_object_del(report, "url");
    pm_report_conclude(report, handover->config);
}

/* FNV-1a */
static uint64_t hash(const char *text)
{
    uint64_t value = UINT64_C(0xcbf29ce484222325);

    for (; *text; text++)
        value = (value ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return value;
}

/* A final report is named for its contents, so handing it over twice does no harm. A run has one
 * snapshot a node at most, which the next one or the final report replaces. */
static int store(const struct pm_handover *handover, const struct pm_spool *spool,
                 const json_t *report, const char *text, struct pm_error *error)
{
    char stem[160], host[HOST_NAME_MAX + 1] = "", snapshot[NAME_MAX + 1], final[NAME_MAX + 1];

    gethostname(host, sizeof host);
    snprintf(stem, sizeof stem, "%u-%s-%s", handover->user.uid,
             pm_json_text_or(report, "job.id", ""), pm_json_text(report, "run_id"));
    snprintf(snapshot, sizeof snapshot, "%s-%s-running.json", stem, host);
    snprintf(final, sizeof final, "%s-%016" PRIx64 ".json", stem, hash(text));
    if (pm_json_text_is(report, "status", "running"))
        return pm_spool_write(spool, spool->queue, snapshot, text, error);
    if (pm_spool_write(spool, spool->queue, final, text, error) < 0)
        return -1;
    unlinkat(spool->queue, snapshot, 0);
    return 0;
}

/* Fails only if the spool does. What is no report is passed over. */
static int take(const struct pm_handover *handover, const struct pm_spool *spool, const char *bytes,
                size_t size, struct pm_error *error)
{
    static int warnings;
    json_t *report = pm_report_parse(bytes, size, error);
    char *text = NULL;
    int status = 0;

    if (!report && warnings++ < WARNINGS_MAX)
        pm_warn("a file in %s is no report: %s", handover->folder, error->text);
    if (report && !(pm_json_number(pm_report_global(report), "elapsed_s") <
                    handover->config->monitor.min_seconds)) {
        vouch(handover, report);
        text = pm_report_dump(report);
        status = text ? store(handover, spool, report, text, error) : pm_fail(error, "%m");
    }
    free(text);
    json_decref(report);
    return status;
}

int pm_handover_accept(const struct pm_handover *handover, const struct pm_spool *spool, int peer,
                       struct pm_error *error)
{
    char *bytes = malloc(PM_REPORT_BYTES_MAX);
    int status = bytes ? 0 : pm_fail(error, "%m");
    double untrimmed = 0;

    for (uint32_t size;
         status == 0 && recv(peer, &size, sizeof size, MSG_WAITALL) == sizeof size;) {
        if (size > PM_REPORT_BYTES_MAX ||
            (size > 0 && recv(peer, bytes, size, MSG_WAITALL) != (ssize_t)size))
            break;
        status = take(handover, spool, bytes, size, error);
        /* Trimming reads the whole spool, so many small reports share one. */
        untrimmed += fmax(size, 4096);
        if (status == 0 && untrimmed > spool->bytes_max / 32) {
            status = pm_spool_trim(spool, error);
            untrimmed = 0;
        }
        if (status == 0 && send(peer, "", 1, MSG_NOSIGNAL) != 1)
            break;
    }
    free(bytes);
    return status == 0 && untrimmed > 0 ? pm_spool_trim(spool, error) : status;
}
