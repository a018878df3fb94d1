#include "reporter/delivery/gather/tally.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/analysis/job.h"
#include "reporter/base/config.h"
#include "reporter/base/json.h"
#include "reporter/report/node_record.h"
#include "reporter/view/job_box.h"

/* After this many boxes, a run that takes less than this gets none. */
enum { BOXES = 3, SHORT_RUN_SECONDS = 60 };
/* About 100,000 runs. The CPU time of further ones counts as not analysed. */
enum { BYTES_MAX = 64 << 20 };

static bool keep(struct pm_job_tally *tally, json_t **table, const char *key, json_t *value,
                 size_t size)
{
    bool is_new = !json_object_get(*table, key);

    if (!*table)
        *table = json_object();
    if (!key || (is_new && tally->bytes + size > BYTES_MAX)) {
        json_decref(value);
        return false;
    }
    tally->bytes += is_new ? size : 0;
    return json_object_set_new(*table, key, value) == 0;
}

bool pm_tally_take_run(struct pm_job_tally *tally, const char *text, size_t size, bool wants_box)
{
    json_t *digest = tally->wanted ? json_loadb(text, size, 0, NULL) : NULL;
    bool kept = digest && keep(tally, &tally->runs, pm_json_text(digest, "run_id"),
                               json_stringn(text, size), size);
    bool sums = kept && wants_box && tally->boxes >= BOXES &&
                pm_json_text_is(digest, "status", "complete") &&
                pm_json_number(digest, "elapsed_s") < SHORT_RUN_SECONDS;

    tally->summed += sums;
    tally->boxes += wants_box && !sums;
    json_decref(digest);
    return sums;
}

void pm_tally_take_record(struct pm_job_tally *tally, const char *text, size_t size)
{
    struct pm_error ignored;
    json_t *record = tally->wanted ? pm_node_record_parse(text, size, &ignored) : NULL;
    const char *host = pm_json_text(record, "node.host");
    const json_t *known = json_object_get(tally->nodes, host);

    if (json_object_get(record, "slurm") && !tally->first_node)
        tally->first_node = json_incref(record);
    /* Steps that end together may send in any order. */
    if (record && !(pm_json_number(record, "node.core_s") < pm_json_number(known, "node.core_s") &&
                    pm_json_number(record, "node.steps_running") >
                        pm_json_number(known, "node.steps_running")))
        keep(tally, &tally->nodes, host, json_incref(record), size);
    json_decref(record);
}

/* A job that this one has started may have inherited its gatherer. */
static bool is_of_job(const json_t *holder, const json_t *first_node)
{
    double offset = strtod(pm_json_text_or(holder, "job.id", "0"), NULL) -
                    strtod(pm_json_text(first_node, "job.id"), NULL);

    return offset >= 0 && offset < pm_json_number_or(first_node, "slurm.components", 1);
}

/* `busy` is set if a node still has a step. */
static json_t *account_of(const struct pm_job_tally *tally, bool *busy)
{
    struct pm_job_account *account = pm_job_account_create();
    json_t *first = tally->first_node, *value;
    struct pm_error ignored;
    const char *key;

    if (!account)
        return NULL;
    json_object_foreach(tally->nodes, key, value)
    {
        if (!is_of_job(value, first))
            continue;
        *busy |= pm_json_number(value, "node.steps_running") > 0;
        pm_job_account_add_node(account, value);
    }
    json_object_foreach(tally->runs, key, value)
    {
        json_t *digest = json_loads(json_string_value(value), 0, NULL);

        if (is_of_job(digest, first))
            pm_job_account_add_run(account, digest);
        json_decref(digest);
    }
    struct pm_config *config = pm_config_load(NULL, &ignored);
    json_t *result = pm_job_account_finish(account, config);
    pm_config_free(config);
    return result;
}

static void print_in_one_piece(const json_t *account, int summed)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return;
    pm_job_print_box(out, account, summed);
    if (fclose(out) == 0)
        fwrite(text, 1, size, stderr);
    free(text);
}

void pm_tally_print(struct pm_job_tally *tally, bool last_chance)
{
    bool busy = false;

    if (!tally->wanted || !tally->first_node)
        return;
    /* A step that has outlived the script has sent a later record of the first node. */
    json_object_set(json_object_get(tally->nodes, pm_json_text(tally->first_node, "node.host")),
                    "slurm", json_object_get(tally->first_node, "slurm"));
    json_object_set(json_object_get(tally->nodes, pm_json_text(tally->first_node, "node.host")),
                    "job", json_object_get(tally->first_node, "job"));
    json_t *account = account_of(tally, &busy);
    /* A job that Slurm has ended may have steps on nodes that this one has never heard of. */
    bool is_final = !busy && pm_json_text_is(account, "status", "complete") &&
                    (pm_json_text_is(account, "slurm.state", "COMPLETED") ||
                     pm_json_text_is(account, "slurm.state", "FAILED") ||
                     pm_json_number(account, "nodes") == 1);

    if (account && (last_chance || is_final)) {
        print_in_one_piece(account, tally->summed);
        tally->wanted = false;
    }
    json_decref(account);
}

void pm_tally_clear(struct pm_job_tally *tally)
{
    json_decref(tally->runs);
    json_decref(tally->nodes);
    json_decref(tally->first_node);
    *tally = (struct pm_job_tally){0};
}
