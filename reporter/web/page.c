/* The self-contained page: the embedded frame around blocks of JSON. */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "reporter/report/report.h"
#include "reporter/web/embedded.h"

/* Browsers hold no string much longer than this. */
#define TIMELINE_MAX_BYTES (256 << 20)

/* Only a "<" can end a script element, and JSON has one only in a string, where it may be
 * escaped. */
static int write_inert(const char *text, size_t size, void *out)
{
    for (const char *end = text + size; text < end;) {
        const char *bracket = memchr(text, '<', end - text);
        fwrite(text, 1, (bracket ? bracket : end) - text, out);
        if (!bracket)
            break;
        fputs("\\u003c", out);
        text = bracket + 1;
    }
    return ferror(out) ? -1 : 0;
}

/* A report may come from anyone, and its page may be passed on. So the name of the file is fixed,
 * and its first line must name this very run. */
static FILE *open_timeline(json_t *report)
{
    const char *folder;
    json_t *run_id;
    char path[PATH_MAX];
    if (json_unpack(report, "{so s{ss}}", "run_id", &run_id, "trace", "directory", &folder) < 0 ||
        snprintf(path, sizeof path, "%s/timeline.jsonl", folder) >= (int)sizeof path)
        return NULL;

    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size > TIMELINE_MAX_BYTES)
        return NULL;
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    json_t *head = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL);
    int same_run = json_equal(json_object_get(head, "run_id"), run_id);
    json_decref(head);
    if (!same_run || fseek(file, 0, SEEK_SET) < 0) {
        fclose(file);
        return NULL;
    }
    return file;
}

/* One block for each report, in their order; it is empty for a run without a timeline. */
static void write_timeline(FILE *out, json_t *report)
{
    fputs("<script type=\"application/jsonl\" class=\"timeline-data\">", out);
    FILE *file = open_timeline(report);
    if (file) {
        char block[BUFSIZ];
        for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
            write_inert(block, size, out);
        fclose(file);
    }
    fputs("</script>\n", out);
}

static int write_page(FILE *out, json_t *reports, json_t *comparison, struct pm_error *error)
{
    json_t *data = json_pack("{so sO* sO*}", "metrics", pm_report_metric_table(), "reports",
                             reports, "comparison", comparison);
    if (!data)
        return pm_fail(error, "out of memory");

    fputs(pm_web_before_data, out);
    fputs("<script type=\"application/json\" id=\"data\">", out);
    int status = json_dump_callback(data, write_inert, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    fputs("</script>\n", out);
    json_decref(data);
    for (size_t i = 0; i < json_array_size(reports); i++)
        write_timeline(out, json_array_get(reports, i));
    fputs(pm_web_after_data, out);

    if (status < 0 || fflush(out) != 0 || ferror(out))
        return pm_fail(error, "cannot write the page: %m");
    return 0;
}

int pm_web_write_reports(FILE *out, json_t *reports, struct pm_error *error)
{
    json_t *list = json_pack(json_is_array(reports) ? "O" : "[O]", reports);
    int status = list ? write_page(out, list, NULL, error) : pm_fail(error, "out of memory");
    json_decref(list);
    return status;
}

int pm_web_write_comparison(FILE *out, json_t *comparison, struct pm_error *error)
{
    return write_page(out, NULL, comparison, error);
}
