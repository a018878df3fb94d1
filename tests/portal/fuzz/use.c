#include "tests/portal/fuzz/use.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/compare.h"
#include "reporter/profile/profile.h"
#include "reporter/report/merge.h"
#include "reporter/view/comparison.h"
#include "reporter/view/export.h"
#include "reporter/view/print.h"
#include "reporter/view/web/web.h"
#include "tests/portal/fuzz/chance.h"

enum { HANG_SECONDS = 60 };

void begin_case(uint64_t seed)
{
    fprintf(stderr, "case %" PRIu64 "\n", seed);
    alarm(HANG_SECONDS);
}

void require(int holds, const char *promise, const char *detail)
{
    if (holds)
        return;
    fprintf(stderr, "broken: %s: %s\n", promise, detail);
    _exit(1);
}

FILE *nowhere(void)
{
    static FILE *stream;

    if (!stream)
        stream = fopen("/dev/null", "we");
    require(stream != NULL, "/dev/null opens", "");
    return stream;
}

static void show(json_t *report)
{
    static const char *const tables[] = {"regions", "ranks",    "nodes", "calls",     "sites",
                                         "sizes",   "timeline", "peers", "resources", "advice"};
    static int (*const writers[])(FILE *, const json_t *, struct pm_error *) = {
        pm_export_talp, pm_export_mpip, pm_rank_order_write_hostfile, pm_rank_order_write_mpich,
        pm_profile_write_folded};
    json_t *reports = json_pack("[O]", report);
    struct pm_error error;

    pm_report_print_box(nowhere(), report);
    pm_report_print_saved(nowhere(), report, true);
    for (size_t i = 0; i < COUNT(tables); i++)
        pm_export_csv(nowhere(), reports, tables[i], &error);
    for (size_t i = 0; i < COUNT(writers); i++)
        writers[i](nowhere(), report, &error);
    json_decref(reports);
}

void use_report(json_t *report)
{
    struct pm_error error = {""};

    show(report);
    pm_report_conclude(report, NULL);
    show(report);
    require(pm_web_write_reports(nowhere(), report, &error) == 0, "it has a page", error.text);

    /* The portal hands out the concluded report, and `popmeter report JOBID` reads that. */
    char *text = pm_report_dump(report);
    json_t *again = text ? pm_report_parse(text, strlen(text), &error) : NULL;
    require(again != NULL, "a concluded report can be read again", error.text);
    json_decref(again);
    free(text);
}

void use_together(const json_t *reports)
{
    struct pm_error error;
    json_t *merged = pm_report_merge(reports, &error);
    json_t *comparison = pm_compare(reports, NULL, &error);

    /* Sums may leave the schema's ranges, and the portal then drops the merge. */
    if (merged && pm_report_validate(merged, &error) == 0)
        use_report(merged);
    if (comparison)
        pm_compare_print(nowhere(), comparison);
    json_decref(merged);
    json_decref(comparison);
}
