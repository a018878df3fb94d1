#include "reporter/report/describe.h"

#include <regex.h>
#include <string.h>

#include "reporter/report/report.h"

struct pm_phrase pm_describe_job(const json_t *report, bool cluster)
{
    const char *id = pm_json_text(report, "job.id"), *step = pm_json_text(report, "job.step");
    const char *where = cluster ? pm_json_text(report, "job.cluster") : NULL;
    struct pm_phrase phrase = {""};

    if (id)
        snprintf(phrase.text, sizeof phrase.text, "job %s%s%s%s%s", id, step ? "." : "",
                 step ? step : "", where ? " on " : "", where ? where : "");
    return phrase;
}

struct pm_phrase pm_describe_job_name(const json_t *holder)
{
    const char *array = pm_json_text(holder, "job.array_id");
    const char *task = pm_json_text(holder, "job.array_task");

    return array && task ? pm_text_format("%s_%s", array, task)
                         : pm_text_format("%s", pm_json_text_or(holder, "job.id", "-"));
}

bool pm_is_job_id(const char *word)
{
    static const char form[] =
        "^[0-9]+([_+][0-9]+)?(\\.([0-9]+(\\+[0-9]+)?|batch|extern|interactive))?$";
    regex_t pattern;

    if (regcomp(&pattern, form, REG_EXTENDED | REG_NOSUB) != 0)
        return false;

    bool matches = regexec(&pattern, word, 0, NULL, 0) == 0;
    regfree(&pattern);
    return matches;
}

struct pm_phrase pm_describe_size(const json_t *report)
{
    double threads = pm_json_number(pm_report_global(report), "openmp.threads");
    struct pm_phrase phrase;

    snprintf(phrase.text, sizeof phrase.text, "%s%s%s on %s",
             pm_text_amount(pm_report_covered(report), "rank").text, threads > 1 ? " x " : "",
             threads > 1 ? pm_text_amount(threads, "thread").text : "",
             pm_text_amount(pm_json_number(report, "nodes"), "node").text);
    return phrase;
}

struct pm_phrase pm_describe_site(const json_t *site)
{
    const char *file = pm_json_text(site, "file"), *module = pm_json_text(site, "module");
    double line = pm_json_number(site, "line");
    struct pm_phrase phrase = {""};

    if (file && line > 0)
        snprintf(phrase.text, sizeof phrase.text, "%s:%.0f", basename(file), line);
    else if (file)
        snprintf(phrase.text, sizeof phrase.text, "%s", basename(file));
    else if (module)
        snprintf(phrase.text, sizeof phrase.text, "%s+0x%llx", basename(module),
                 json_integer_value(json_object_get(site, "offset")));
    return phrase;
}

struct pm_phrase pm_describe_dropped(const json_t *report)
{
    static const char *const kinds[][3] = {
        {"call_sites", "the call site of ", "call"},
        {"call_times", "the time of ", "call"},
        {"message_sizes", "the size of ", "message"},
        {"regions", "regions past the limit, in ", "call"},
        {"region_names", "", "bad region name"},
        {"report_rows", "", "table row"},
    };
    const json_t *dropped = pm_json_get(report, "monitor.dropped");
    struct pm_phrase phrase = {""};
    int used = 0;

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        double count = pm_json_number(dropped, kinds[i][0]);

        if (count > 0)
            used += snprintf(phrase.text + used, sizeof phrase.text - used, "%s%s%s",
                             used ? "; " : "The monitor dropped ", kinds[i][1],
                             pm_text_amount(count, kinds[i][2]).text);
    }
    if (used)
        memcpy(phrase.text + used, ".", 2);
    return phrase;
}
