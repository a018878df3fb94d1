#include "reporter/top/gpus.h"

#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "reporter/base/json.h"
#include "reporter/base/text.h"
#include "reporter/base/values.h"
#include "reporter/delivery/job/gpu_rows.h"
#include "reporter/delivery/job/record.h"

static json_t *row_of(const json_t *gpu, long job, const char *host)
{
    double busy = pm_json_number(gpu, "busy_s"), now = pm_json_number(gpu, "now.busy");

    return json_pack("{s{so} so sO sO so so so so so so so sO?}", "job", "id",
                     json_sprintf("%ld", job), "host", pm_value_text(host, HOST_NAME_MAX), "index",
                     json_object_get(gpu, "index"), "name", json_object_get(gpu, "name"), "busy",
                     pm_json_real(now), "busy_s", pm_json_real(busy), "idle_s",
                     pm_value_seconds(pm_json_number(gpu, "measured_s") - busy), "processes",
                     pm_json_count(pm_json_number(gpu, "now.processes")), "memory_bytes",
                     pm_json_count(pm_json_number(gpu, "now.memory_bytes")), "power_w",
                     pm_json_real(pm_json_number(gpu, "now.power_w")), "energy_j",
                     pm_json_real(pm_json_number(gpu, "energy_j")), "not_measured",
                     isnan(now) ? json_object_get(gpu, "not_measured") : NULL);
}

/* `folder` is the job's; see record.h. */
static void add_job(json_t *rows, const char *folder)
{
    char host[HOST_NAME_MAX + 1] = "", path[PATH_MAX + HOST_NAME_MAX + 2];

    gethostname(host, sizeof host);
    snprintf(path, sizeof path, "%s/%s", folder, host);
    int records = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (records < 0)
        return;
    json_t *gpus = pm_gpu_rows_of_job(records);
    for (size_t i = 0; i < json_array_size(gpus); i++)
        json_array_append_new(
            rows, row_of(json_array_get(gpus, i), strtol(basename(folder), NULL, 10), host));
    json_decref(gpus);
    close(records);
}

static void add_every_job(json_t *rows, const char *run_dir)
{
    char pattern[PATH_MAX];
    glob_t found;

    snprintf(pattern, sizeof pattern, "%s/[0-9]*.[0-9]*", run_dir);
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            add_job(rows, found.gl_pathv[i]);
    globfree(&found);
}

static void note_job(json_t *ids, const char *id, int components)
{
    for (int i = 0; id && i < components; i++)
        json_object_set_new(ids, pm_text_format("%ld", strtol(id, NULL, 10) + i).text, json_true());
}

/* Only root can list the jobs' folders, so a user's are found by their ids. */
static void add_own_jobs(json_t *rows, const json_t *parts, const struct pm_source_options *options)
{
    json_t *ids = json_object(), *value;
    char folder[PATH_MAX];
    const char *id;

    note_job(ids, options->job, options->components);
    if (!options->job) {
        note_job(ids, getenv("SLURM_JOB_ID"), 1);
        for (size_t i = 0; i < json_array_size(parts); i++)
            note_job(ids, pm_json_text(json_array_get(parts, i), "job.id"), 1);
    }
    json_object_foreach(ids, id, value)
    {
        snprintf(folder, sizeof folder, "%s/%s.%u", options->run_dir, id, getuid());
        add_job(rows, folder);
    }
    json_decref(ids);
}

void pm_gpus_add_part(json_t *parts, const struct pm_source_options *options)
{
    json_t *rows = json_array();

    if (options->run_dir && !options->job && getuid() == 0)
        add_every_job(rows, options->run_dir);
    else if (options->run_dir)
        add_own_jobs(rows, parts, options);
    if (json_array_size(rows))
        json_array_append_new(parts, json_pack("{sO}", "gpus", rows));
    json_decref(rows);
}
