/* Advice on a whole job: why its cores stood idle, and what to ask for next time. */
#include <math.h>

#include "reporter/analysis/job_parts.h"
#include "reporter/analysis/words.h"
#include "reporter/base/json.h"

/* This many short steps are a habit, and one takes at most this long to start and end. */
#define SHORT_STEPS_MIN 10
#define STEP_START_SECONDS 1
/* A sample of the busy cores also holds srun and the shell. */
#define PEAK_NOISE_CORES 0.25

/* A request is too large if the job used under a quarter, and so much was left over. */
#define REQUEST_FACTOR_MIN 4
#define MIB 1048576.0
#define SPARE_MEMORY_MIN (512 * MIB)
#define SPARE_SECONDS_MIN 3600
#define MARGIN 1.5

struct advising {
    const struct pm_job_facts *job;
    const struct pm_config *config;
    json_t *advice, *sbatch;
};

static bool is_notable(const struct pm_job_facts *job, double core_seconds)
{
    return core_seconds >= PM_ADVICE_SHARE_MIN * job->cpus * job->elapsed;
}

/* The seconds outside the runs or, if there are none, outside the steps. */
static double gap_seconds(const struct pm_job_facts *job)
{
    return job->runs.count    ? job->elapsed - job->runs.span
           : job->nodes.steps ? job->elapsed - job->nodes.busy_s
                              : 0;
}

static double busy_in_gaps(const struct pm_job_facts *job)
{
    double busy =
        job->runs.count ? job->hours.not_analysed : job->nodes.script_core_s * job->cpus_per_core;

    return fmin(busy, job->cpus * gap_seconds(job));
}

/* Returns the core-seconds that it explains, of those that are `idle` between the steps. */
static double advise_on_short_steps(const struct advising *a, double idle)
{
    const struct pm_job_facts *job = a->job;
    bool by_steps = job->nodes.short_steps >= job->runs.short_count;
    double count = by_steps ? job->nodes.short_steps : job->runs.short_count;
    double all = by_steps ? job->nodes.steps_led : job->runs.count;
    double cost = fmin(idle, count * STEP_START_SECONDS * job->cpus);
    struct pm_finding finding;

    if (count < SHORT_STEPS_MIN || count <= all / 2 || !is_notable(job, cost))
        return 0;
    pm_advice_say(&finding, "Many short steps", "short steps",
                  json_sprintf("%s of %s took under %d s each, and the cores stand idle while one "
                               "starts and ends.",
                               pm_text_count(count).text,
                               pm_text_amount(all, by_steps ? "step" : "MPI run").text,
                               PM_SHORT_STEP_SECONDS),
                  json_string("Do more in each: loop inside the program, or inside one srun."));
    pm_job_add_finding(a->advice, a->config, "short_steps", &finding, cost);
    return cost;
}

static struct pm_phrase where_gaps_lie(const struct pm_job_facts *job)
{
    const struct pm_job_runs *runs = &job->runs;
    double gap = gap_seconds(job);
    const double parts[] = {runs->before, gap - runs->before - runs->after, runs->after};
    const char *const names[] = {"before", "between", "after"};
    struct pm_phrase text = {""};

    for (int i = 0; i < 3 && runs->count; i++)
        if (parts[i] >= gap / 10)
            text = pm_text_format("%s%s %s %s", text.text, *text.text ? "," : ":",
                                  pm_text_seconds(parts[i]).text, names[i]);
    return text;
}

static double advise_on_gaps(const struct advising *a, double idle)
{
    const struct pm_job_facts *job = a->job;
    double gap = gap_seconds(job);
    bool in_steps = job->runs.count && job->nodes.busy_s - job->runs.span > gap / 2;
    struct pm_finding finding;

    if (!is_notable(job, idle))
        return 0;
    pm_advice_say(
        &finding,
        job->runs.count ? "Cores stood idle outside the MPI runs"
                        : "Cores stood idle outside the steps",
        "time outside runs",
        json_sprintf("%s of %s passed outside %s, with %.1f of %s busy%s.%s",
                     pm_text_seconds(gap).text, pm_text_seconds(job->elapsed).text,
                     job->runs.count ? "MPI runs" : "srun", busy_in_gaps(job) / gap,
                     pm_text_amount(job->cpus, "core").text, where_gaps_lie(job).text,
                     in_steps ? " Most of it was inside srun: before MPI_Init, after "
                                "MPI_Finalize or in programs without MPI."
                              : ""),
        json_string("Move copying, set-up and post-processing to a small job of their own, "
                    "joined with sbatch --dependency=afterok:ID."));
    pm_job_add_finding(a->advice, a->config, "outside_runs", &finding, idle);
    return idle;
}

/* The smallest allocation that holds the most that ran at one time. */
struct shape {
    double nodes, tasks, cpus_per_task;
};

static struct shape shape_needed(const struct pm_job_facts *job)
{
    double cpus = job->runs.width;
    double tasks = fmax(1, fmax(job->nodes.peak_tasks, job->runs.ranks));

    if (job->hours.not_analysed >= PM_ADVICE_SHARE_MIN * job->hours.analysed)
        cpus = fmax(cpus,
                    job->cpus_per_core * fmax(1, ceil(job->nodes.peak_cores - PEAK_NOISE_CORES)));
    return (struct shape){fmin(fmax(1, job->nodes.used), tasks), tasks,
                          fmax(1, ceil(cpus / tasks))};
}

static struct pm_phrase idle_nodes(const struct pm_job_facts *job)
{
    const struct pm_job_nodes *nodes = &job->nodes;
    double unused = job->node_count - fmax(1, nodes->used);

    if (unused > 0)
        return pm_text_format(" %s of the %s ran nothing.", pm_text_count(unused).text,
                              pm_text_amount(job->node_count, "node").text);
    if (nodes->least_busy_host && nodes->least_busy_s < 0.75 * nodes->busy_s)
        return pm_text_format(
            " Node %s had work for only %s of %s.", pm_words_name(nodes->least_busy_host).text,
            pm_text_seconds(nodes->least_busy_s).text, pm_text_seconds(job->elapsed).text);
    return (struct pm_phrase){""};
}

static json_t *how_to_fill(const struct pm_job_facts *job, bool smaller, struct shape shape)
{
    if (smaller)
        return json_sprintf("Unless you need their memory, ask for only the %s in use%s, or start "
                            "more ranks or threads.",
                            pm_text_amount(shape.tasks * shape.cpus_per_task, "core").text,
                            pm_json_is_true(job->slurm, "exclusive") ? ", without --exclusive"
                                                                     : "");
    if (job->nodes.steps_led > 1 || job->runs.count > 1)
        return json_string("Make the steps equally long and wide, or submit them as a job array, "
                           "so that each frees its cores when it ends.");
    return json_sprintf("Find what the program waits for, such as files or the network%s.",
                        job->cpus > job->cpus_per_core ? ", or run it on fewer cores" : "");
}

static void advise_on_idle_cores(const struct advising *a, double idle)
{
    const struct pm_job_facts *job = a->job;
    struct shape shape = shape_needed(job);
    double used = job->hours.analysed + job->hours.not_analysed;
    /* The parts of a heterogeneous job have options of their own. */
    bool smaller = shape.tasks * shape.cpus_per_task < job->cpus &&
                   !(pm_json_number(job->slurm, "components") > 1);
    struct pm_finding finding;

    if (!is_notable(job, idle))
        return;
    pm_advice_say(&finding, "Allocated cores were left idle", "idle cores",
                  json_sprintf("On average the job used %.1f of its %s.%s", used / job->elapsed,
                               pm_text_amount(job->cpus, "core").text, idle_nodes(job).text),
                  how_to_fill(job, smaller, shape));
    if (!pm_job_add_finding(a->advice, a->config, "idle_cores", &finding, idle) || !smaller)
        return;
    json_array_append_new(a->sbatch, json_sprintf("--nodes=%.0f", shape.nodes));
    json_array_append_new(a->sbatch, json_sprintf("--ntasks=%.0f", shape.tasks));
    json_array_append_new(a->sbatch, json_sprintf("--cpus-per-task=%.0f", shape.cpus_per_task));
}

void pm_advise_on_idle_hours(const struct pm_job_facts *job, const struct pm_config *config,
                             json_t *advice, json_t *sbatch)
{
    const struct advising a = {job, config, advice, sbatch};
    double idle = job->hours.of[PM_CLASS_IDLE] - job->runs.repeated;
    double in_gaps = fmin(idle, job->cpus * gap_seconds(job) - busy_in_gaps(job));
    /* Steps that are over at once are all start and end, so none of their idle time is real. */
    bool all_start =
        job->nodes.busy_s < STEP_START_SECONDS * job->nodes.steps_led && !job->runs.count;

    if (job->elapsed < PM_JOB_SECONDS_MIN && job->nodes.short_steps < SHORT_STEPS_MIN)
        return;
    double explained = advise_on_short_steps(&a, all_start ? idle : in_gaps);
    advise_on_gaps(&a, in_gaps - explained);
    advise_on_idle_cores(&a, idle - fmax(in_gaps, explained));
}

static double round_up(double value, double step)
{
    return ceil(value / step) * step;
}

static void advise_on_memory(const struct pm_job_request *request, const struct pm_config *config,
                             json_t *advice, json_t *sbatch)
{
    double mib = MARGIN * request->peak_memory / MIB;
    struct pm_phrase option = mib > 4096 ? pm_text_format("--mem=%.0fG", ceil(mib / 1024))
                                         : pm_text_format("--mem=%.0fM", round_up(mib + 64, 128));
    struct pm_finding finding;

    if (!(request->memory_limit >= REQUEST_FACTOR_MIN * request->peak_memory &&
          request->memory_limit - request->peak_memory >= SPARE_MEMORY_MIN))
        return;
    pm_advice_say(&finding, "The job asked for far more memory than it used", NULL,
                  json_sprintf("It used at most %s on a node, of %s.",
                               pm_text_bytes(request->peak_memory).text,
                               pm_text_bytes(request->memory_limit).text),
                  json_sprintf("Ask for %s, in place of any --mem-per-cpu. The job may start "
                               "sooner.",
                               option.text));
    if (pm_job_add_finding(advice, config, "memory_request", &finding, NAN))
        json_array_append_new(sbatch, json_string(option.text));
}

static void advise_on_time(const struct pm_job_request *request, const struct pm_config *config,
                           json_t *advice, json_t *sbatch)
{
    double minutes = round_up(MARGIN * request->elapsed / 60 + 5, 5);
    struct pm_phrase option =
        pm_text_format("--time=%.0f:%02.0f:00", floor(minutes / 60), fmod(minutes, 60));
    struct pm_finding finding;

    if (!(request->time_limit >= REQUEST_FACTOR_MIN * request->elapsed &&
          request->time_limit - request->elapsed >= SPARE_SECONDS_MIN))
        return;
    pm_advice_say(&finding, "The job asked for far more time than it took", NULL,
                  json_sprintf("It took %s, of %s.", pm_text_seconds(request->elapsed).text,
                               pm_text_seconds(request->time_limit).text),
                  json_sprintf("Ask for %s. Slurm fits short jobs into gaps, so they start sooner.",
                               option.text));
    if (pm_job_add_finding(advice, config, "time_request", &finding, NAN))
        json_array_append_new(sbatch, json_string(option.text));
}

void pm_advise_on_request(const struct pm_job_request *request, const struct pm_config *config,
                          json_t *advice, json_t *sbatch)
{
    if (!request->completed || request->elapsed < PM_JOB_SECONDS_MIN)
        return;
    advise_on_memory(request, config, advice, sbatch);
    advise_on_time(request, config, advice, sbatch);
}
