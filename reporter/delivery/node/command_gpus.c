#include "reporter/delivery/node/command_gpus.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "reporter/analysis/job.h"
#include "reporter/base/child.h"
#include "reporter/base/install.h"
#include "reporter/base/json.h"
#include "reporter/base/seconds.h"
#include "reporter/base/values.h"
#include "reporter/delivery/gather/publish.h"
#include "reporter/delivery/job/gpu_rows.h"
#include "reporter/delivery/node/pages.h"
#include "reporter/view/job_box.h"

void pm_command_gpus_start(struct pm_command_gpus *gpus, const struct pm_config *config)
{
    char program[PATH_MAX];
    struct pm_error error;
    sigset_t none;
    int ends[2];

    *gpus =
        (struct pm_command_gpus){-1, -1, pm_clock_seconds(CLOCK_REALTIME), pm_monotonic_seconds()};
    if (!config || !config->gpu.enabled || pm_install_path("popmeter-gpus", program, &error) < 0 ||
        pipe2(ends, O_CLOEXEC) < 0)
        return;
    gpus->keepalive = ends[1];
    gpus->usage = memfd_create("gpus", MFD_CLOEXEC);
    sigemptyset(&none);
    /* It gets the user's LD_LIBRARY_PATH, by which a container finds NVML, and none of the user's
     * output, which a hang would keep open. */
    const char *words[] = {program, config->gpu.nvml_library, NULL};
    const int fds[] = {ends[0], gpus->usage, PM_FD_NULL};
    if (gpus->usage >= 0 &&
        pm_spawn(&(struct pm_spawn){program, words, NULL, fds, 3, &none}, &error) < 0)
        pm_warn("GPUs are not measured: %s", error.text);
    close(ends[0]);
}

json_t *pm_command_gpus_stop(struct pm_command_gpus *gpus, const char *program,
                             const struct pm_config *config)
{
    char host[HOST_NAME_MAX + 1] = "";
    json_t *rows = gpus->usage >= 0 ? pm_gpu_rows(gpus->usage) : NULL;

    if (gpus->usage >= 0)
        close(gpus->usage);
    if (gpus->keepalive >= 0)
        close(gpus->keepalive);
    if (!rows)
        return NULL;
    gethostname(host, sizeof host);
    json_t *node = json_pack("{so so so}", "host", PM_VALUE_TEXT(host), "gpus", rows, "program",
                             pm_value_text(basename(program), NAME_MAX));
    json_t *account = pm_command_account(node, gpus->started_unix_s,
                                         pm_monotonic_seconds() - gpus->started, config);
    json_decref(node);
    return account;
}

static void write_beside(const json_t *account, const char *pattern)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host);
    struct pm_path_fields fields = {getenv("SLURM_JOB_ID"), getenv("SLURM_STEP_ID"), host,
                                    getpid()};
    char *report = pm_path_expand(pattern, &fields);
    char *path = report && !pm_output_is_stream(report) ? pm_output_tagged(report, "gpus") : NULL;

    if (path)
        pm_output_write(account, path);
    free(path);
    free(report);
}

void pm_command_gpus_show(const json_t *account, const struct pm_config *config)
{
    const char *output = getenv("POPMETER_OUTPUT"), *least = getenv("POPMETER_MIN_SECONDS");

    if (pm_json_number(account, "elapsed_s") <
        (least && *least ? strtod(least, NULL) : config->monitor.min_seconds))
        return;
    if (output && *output)
        write_beside(account, output);
    if (pm_switch_is_on(getenv("POPMETER_BOX"), config->monitor.box))
        pm_job_print_box(stderr, account, 0);
}
