/* Serves the embedded assets, and writes the self-contained page around blocks of JSON. */
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "reporter/analysis/rating.h"
#include "reporter/view/web/embedded.h"

/* Browsers hold no string much longer than this. */
#define TIMELINE_MAX_BYTES (256 << 20)

const struct pm_web_asset *pm_web_asset_find(const char *path)
{
    for (const struct pm_web_asset *asset = pm_web_assets; asset->path; asset++)
        if (strcmp(path, asset->path) == 0)
            return asset;
    return NULL;
}

/* Writes JSON so that it cannot end its script element: each "<", which can only be inside a
 * string, is escaped. */
static int write_escaped(const char *text, size_t size, void *out)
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

/* Opens the timeline in the report's trace folder, or gives NULL. A forged report must not get
 * another file into the page, so the name is fixed and the first line must name this run. */
static FILE *open_timeline(json_t *report, bool *damaged)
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
    *damaged = !head;
    json_decref(head);
    if (!same_run || fseek(file, 0, SEEK_SET) < 0) {
        fclose(file);
        return NULL;
    }
    return file;
}

/* One block for each report, in their order; it is empty for a run without a timeline, and null for
 * one whose file cannot be read. */
static void write_timeline(FILE *out, json_t *report)
{
    fputs("<script type=\"application/jsonl\" class=\"timeline-data\">", out);
    bool damaged = false;
    FILE *file = open_timeline(report, &damaged);
    if (damaged)
        fputs("null", out);
    if (file) {
        char block[BUFSIZ];
        for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
            write_escaped(block, size, out);
        fclose(file);
    }
    fputs("</script>\n", out);
}

static int write_page(FILE *out, json_t *reports, json_t *comparison, struct pm_error *error)
{
    json_t *data = json_pack("{sO* sO*}", "reports", reports, "comparison", comparison);
    if (!data)
        return pm_fail(error, "out of memory");

    fputs(pm_web_before_data, out);
    fputs("<script type=\"application/json\" id=\"data\">", out);
    int status =
        json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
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
    json_t *list = json_is_array(reports) ? json_copy(reports) : json_pack("[O]", reports);

    for (size_t i = 0; i < json_array_size(list); i++)
        json_array_set_new(list, i, pm_report_for_page(json_array_get(list, i)));
    int status = list ? write_page(out, list, NULL, error) : pm_fail(error, "out of memory");
    json_decref(list);
    return status;
}

int pm_web_write_comparison(FILE *out, json_t *comparison, struct pm_error *error)
{
    return write_page(out, NULL, comparison, error);
}
