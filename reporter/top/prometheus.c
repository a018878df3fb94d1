/* A snapshot in Prometheus's text format, in which a metric's samples must stand together. */
#include <math.h>
#include <string.h>

#include "reporter/report/report.h"
#include "reporter/top/snapshot.h"

enum scope { RUN, REGION, RANK, GPU };

static const struct family {
    const char *name, *type, *help;
    enum scope scope;
    const char *path; /* of a number, or of an object with one for each metric */
} families[] = {
    {"ranks", "gauge", "Size of MPI_COMM_WORLD.", RUN, "ranks"},
    {"covered_ranks", "gauge", "Ranks that these figures cover.", RUN, "coverage.ranks"},
    {"stalled_seconds", "gauge", "For how long every running rank has been waiting in MPI.", RUN,
     "stalled_s"},
    {"elapsed_seconds_total", "counter", "The longest time of a rank in the region.", REGION,
     "elapsed_s"},
    {"efficiency_ratio", "gauge", "POP efficiency since the start of the run.", REGION,
     "efficiency"},
    {"interval_efficiency_ratio", "gauge", "POP efficiency over the last interval.", REGION,
     "interval.efficiency"},
    {"rank_useful_seconds_total", "counter", "Time outside MPI.", RANK, "useful_s"},
    {"rank_computing_seconds_total", "counter", "Time outside MPI on a core.", RANK,
     "outside_mpi.computing_s"},
    {"rank_blocked_seconds_total", "counter", "Time outside MPI asleep.", RANK,
     "outside_mpi.blocked_s"},
    {"rank_runnable_seconds_total", "counter", "Time outside MPI waiting for a core.", RANK,
     "outside_mpi.runnable_s"},
    {"rank_kernel_seconds_total", "counter", "Time outside MPI in the kernel.", RANK,
     "outside_mpi.kernel_s"},
    {"rank_file_bytes_total", "counter", "Bytes read and written.", RANK, "outside_mpi.file_bytes"},
    {"rank_file_calls_total", "counter", "Calls that read or wrote.", RANK,
     "outside_mpi.file_calls"},
    {"rank_mpi_seconds_total", "counter", "Time in MPI.", RANK, "mpi_s"},
    {"rank_call_seconds", "gauge", "For how long the rank has been in its current MPI call.", RANK,
     "call_s"},
    {"gpu_busy_ratio", "gauge", "Share of the last moment in which the GPU ran a kernel.", GPU,
     "busy"},
    {"gpu_busy_seconds_total", "counter", "GPU time that the job has used.", GPU, "busy_s"},
    {"gpu_idle_seconds_total", "counter", "GPU time that the job has lost.", GPU, "idle_s"},
    {"gpu_processes", "gauge", "The job's processes on the GPU.", GPU, "processes"},
    {"gpu_memory_bytes", "gauge", "The GPU's memory in use.", GPU, "memory_bytes"},
    {"gpu_power_watts", "gauge", "The GPU's power.", GPU, "power_w"},
    {"gpu_energy_joules_total", "counter", "The GPU's energy during the job.", GPU, "energy_j"},
};

static void print_label(FILE *out, const char *name, const char *value)
{
    if (!value)
        return;
    fprintf(out, ",%s=\"", name);
    for (; *value; value++)
        if (*value == '\n')
            fputs("\\n", out);
        else
            fprintf(out, *value == '"' || *value == '\\' ? "\\%c" : "%c", *value);
    fputc('"', out);
}

static void print_sample(FILE *out, const struct family *family, const json_t *run,
                         const json_t *row, const char *metric, double value)
{
    if (isnan(value))
        return;
    fprintf(out, "popmeter_%s{run_id=\"%s\"", family->name, pm_json_text_or(run, "run_id", ""));
    /* "job" is the label that Prometheus gives to what it scrapes. */
    print_label(out, "slurm_job", pm_json_text(run, "job.id"));
    print_label(out, "slurm_step", pm_json_text(run, "job.step"));
    print_label(out, "executable", pm_json_text(run, "executable"));
    if (family->scope == REGION)
        print_label(out, "region", pm_json_text(row, "name"));
    if (family->scope == RANK) {
        fprintf(out, ",rank=\"%.0f\"", pm_json_number(row, "rank"));
        print_label(out, "host", pm_json_text(row, "host"));
    }
    if (strcmp(family->path, "call_s") == 0)
        print_label(out, "call", pm_json_text(row, "call"));
    print_label(out, "metric", metric);
    fprintf(out, "} %.9g\n", value);
}

static void print_row(FILE *out, const struct family *family, const json_t *run, const json_t *row)
{
    json_t *metrics = pm_json_get(row, family->path), *value;
    const char *key;

    json_object_foreach(metrics, key, value)
        print_sample(out, family, run, row, key, pm_json_number(metrics, key));
    print_sample(out, family, run, row, NULL,
                 pm_json_number_or(row, family->path, family->scope == RUN ? 0 : NAN));
}

static void print_heading(FILE *out, const struct family *family)
{
    fprintf(out, "# HELP popmeter_%s %s\n# TYPE popmeter_%s %s\n", family->name, family->help,
            family->name, family->type);
}

static void print_runs(FILE *out, const struct family *family, const json_t *runs)
{
    print_heading(out, family);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        const json_t *rows = json_object_get(run, family->scope == REGION ? "regions" : "per_rank");

        if (family->scope == RUN)
            print_row(out, family, run, run);
        for (size_t row = 0; family->scope != RUN && row < json_array_size(rows); row++)
            print_row(out, family, run, json_array_get(rows, row));
    }
}

static void print_gpus(FILE *out, const struct family *family, const json_t *gpus)
{
    print_heading(out, family);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);

        if (isnan(pm_json_number(gpu, family->path)))
            continue;
        fprintf(out, "popmeter_%s{gpu=\"%.0f\"", family->name, pm_json_number(gpu, "index"));
        print_label(out, "slurm_job", pm_json_text(gpu, "job.id"));
        print_label(out, "host", pm_json_text(gpu, "host"));
        fprintf(out, "} %.9g\n", pm_json_number(gpu, family->path));
    }
}

void pm_snapshot_print_prometheus(FILE *out, const json_t *snapshot)
{
    const json_t *gpus = json_object_get(snapshot, "gpus");
    const json_t *runs = json_object_get(snapshot, "runs");

    fprintf(out,
            "# HELP popmeter_runs MPI runs in progress.\n"
            "# TYPE popmeter_runs gauge\n"
            "popmeter_runs %zu\n",
            json_array_size(runs));
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        const struct family *family = &families[i];

        if (family->scope == GPU && json_array_size(gpus))
            print_gpus(out, family, gpus);
        if (family->scope != GPU && json_array_size(runs))
            print_runs(out, family, runs);
    }
}
