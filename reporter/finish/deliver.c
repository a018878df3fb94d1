#include "reporter/finish/deliver.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "reporter/analysis/analysis.h"
#include "reporter/config/config.h"
#include "reporter/profile/profile.h"
#include "reporter/report/report.h"
#include "reporter/trace/trace.h"
#include "reporter/util/file.h"

static void put_field(FILE *out, char letter, const struct pm_run *run)
{
    const struct pm_page *page = run->set.pages[0];

    if (letter == 'j' || letter == 's') {
        const char *value = letter == 'j' ? run->info.job : run->info.step;
        fputs(*value ? value : "0", out);
    } else if (letter == 'h') {
        fprintf(out, "%.*s", PM_HOST, page->host);
    } else if (letter == 'p') {
        fprintf(out, "%d", page->pid);
    } else {
        fprintf(out, letter == '%' ? "%c" : "%%%c", letter);
    }
}

static char *expand(const char *pattern, const struct pm_run *run)
{
    char *path = NULL;
    size_t size;
    FILE *out = open_memstream(&path, &size);

    if (!out)
        return NULL;
    for (const char *c = pattern; *c; c++) {
        if (*c == '%' && c[1])
            put_field(out, *++c, run);
        else
            fputc(*c, out);
    }
    fclose(out);
    return path;
}

/* report.json becomes report.TAG.json. */
static char *tagged(const char *path, const char *tag)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    int stem = (int)(dot && dot > name ? (size_t)(dot - path) : strlen(path));
    char *result;

    return asprintf(&result, "%.*s.%s%s", stem, path, tag, path + stem) < 0 ? NULL : result;
}

/* Runs that share a path must not overwrite each other. Only `popmeter run` knows of them all; by
 * itself, a spawned world knows that it is not the first. */
static char *output_path(const struct pm_run *run, const struct pm_delivery *delivery)
{
    char *wanted = expand(delivery->output, run), tag[32] = "";

    if (!wanted || strncmp(wanted, "/dev/std", 8) == 0 || strcmp(wanted, "/dev/null") == 0)
        return wanted;
    json_int_t earlier = json_integer_value(json_object_get(delivery->written, wanted));
    json_object_set_new_nocheck(delivery->written, wanted, json_integer(earlier + 1));
    if (earlier)
        snprintf(tag, sizeof tag, "%lld", earlier + 1);
    else if (!delivery->written && run->info.spawned && !strstr(delivery->output, "%p"))
        snprintf(tag, sizeof tag, "%016lx", run->id);
    if (!*tag)
        return wanted;
    char *path = tagged(wanted, tag);
    free(wanted);
    return path;
}

static void write_output(const char *text, const struct pm_run *run,
                         const struct pm_delivery *delivery)
{
    char *path = output_path(run, delivery);
    struct pm_error error;

    if (path && pm_file_write_output(path, text, strlen(text), &error) < 0)
        pm_warn("%s", error.text);
    free(path);
}

static int hand_over(const char *text, const struct pm_run *run, const char *folder)
{
    char path[PATH_MAX];
    struct pm_error error;

    snprintf(path, sizeof path, "%s/%016lx.json", folder, run->id);
    if (pm_file_replace(path, text, strlen(text), 0600, &error) == 0)
        return 0;
    pm_warn("%s", error.text);
    return -1;
}

static void print_box(const json_t *report)
{
    static char buffer[1 << 16];

    /* In one piece, so that the ranks' own output does not land inside it. */
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    pm_report_print_box(stderr, report);
    fflush(stderr);
    setvbuf(stderr, NULL, _IONBF, 0);
}

/* Of the parts of a run over several nodes, and of the size-1 worlds that a launcher made by
 * mistake, only the first speaks to the user. `popmeter run` has no other part than its node's. */
static bool speaks(const struct pm_run *run, const json_t *report, bool supervised)
{
    if (run->info.world_size == 1)
        return run->info.launcher_rank == 0;
    return supervised || run->info.local_tasks == 0 || !pm_json_text(report, "coverage.part") ||
           run->set.pages[0]->rank == 0;
}

static bool is_too_short(const json_t *report, const struct pm_config *config)
{
    const char *setting = getenv("POPMETER_MIN_SECONDS");
    double least = setting ? strtod(setting, NULL) : config ? config->monitor.min_seconds : 0;

    return pm_json_number(pm_report_global(report), "elapsed_s") < least;
}

static void attach_trace(json_t *report, const struct pm_run *run,
                         const struct pm_delivery *delivery)
{
    if (!*run->info.trace || pm_json_text_is(report, "status", "running"))
        return;
    /* A node's part leaves the conversion to `popmeter trace`: the other nodes may not be done. */
    bool early = !delivery->written && pm_json_text(report, "coverage.part");
    pm_trace_rescue(run->path);
    pm_trace_attach(report, run->info.trace, run->info.launch, early ? 0 : delivery->trace_seconds);
}

static json_t *complete_report(const struct pm_run *run, const struct pm_delivery *delivery,
                               const struct pm_config *config)
{
    struct pm_namer *namer = pm_namer_create();
    json_t *report = pm_run_report(run, namer);

    pm_namer_destroy(namer);
    if (!report)
        return NULL;
    pm_profile_attach(report, run->path);
    attach_trace(report, run, delivery);
    pm_topology_attach(report);
    pm_topology_attach_ranks(report, run->set.pages, run->set.count);
    pm_report_conclude(report, config);
    return report;
}

int pm_deliver(const struct pm_run *run, const struct pm_delivery *delivery)
{
    struct pm_error error;
    struct pm_config *config = pm_config_load(NULL, &error);
    json_t *report = complete_report(run, delivery, config);
    char *text = report ? pm_report_dump(report) : NULL;
    int status = 0;

    if (text) {
        bool first = speaks(run, report, delivery->written != NULL);
        bool wanted = !is_too_short(report, config);
        if (!config && first && delivery->box)
            pm_warn("%s; going on without it", error.text);
        if (delivery->output && *delivery->output && (first || strstr(delivery->output, "%p")))
            write_output(text, run, delivery);
        if (wanted && delivery->handover && *delivery->handover)
            status = hand_over(text, run, delivery->handover);
        if (first && wanted && delivery->box &&
            pm_switch_is_on(getenv("POPMETER_BOX"), !config || config->monitor.box))
            print_box(report);
    }
    free(text);
    json_decref(report);
    pm_config_free(config);
    return status;
}
