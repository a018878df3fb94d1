#include "reporter/analysis/rating.h"

#include <math.h>
#include <string.h>

#include "reporter/analysis/calls.h"
#include "reporter/analysis/hours.h"
#include "reporter/analysis/words.h"
#include "reporter/base/config.h"
#include "reporter/report/describe.h"

/* Above this, a factor of the computing share is left out of the tree: every run has a little. */
#define NOTABLE_STALL 0.95

struct pm_bands pm_bands_of(const json_t *report, const struct pm_config *config)
{
    if (config)
        return (struct pm_bands){config->bands.good, config->bands.fair};
    return (struct pm_bands){pm_json_number_or(report, "bands.good", 0.8),
                             pm_json_number_or(report, "bands.fair", 0.6)};
}

json_t *pm_bands_json(struct pm_bands bands)
{
    return json_pack("{sf sf}", "good", bands.good, "fair", bands.fair);
}

const char *pm_band(struct pm_bands bands, double efficiency, bool all_ranks)
{
    /* Judge the two digits that are shown, or 0.797 would read "0.80 fair". */
    double shown = round(efficiency * 100) / 100;

    if (isnan(efficiency) || !all_ranks)
        return NULL;
    return shown >= bands.good ? "good" : shown >= bands.fair ? "fair" : "poor";
}

const char *pm_report_band(const json_t *report, double efficiency)
{
    return pm_band(pm_bands_of(report, NULL), efficiency, pm_report_covers_all(report));
}

enum pm_split pm_report_split(const json_t *report)
{
    const json_t *split = json_object_get(report, "split");

    if (!json_is_boolean(json_object_get(split, "exact")))
        return PM_SPLIT_UNKNOWN;
    if (pm_json_is_true(split, "exact"))
        return pm_json_number(split, "sampled") < pm_json_number(split, "collectives")
                   ? PM_SPLIT_ESTIMATE
                   : PM_SPLIT_EXACT;
    return pm_json_text_is(split, "method", "replay") ||
                   json_is_false(json_object_get(split, "bound"))
               ? PM_SPLIT_ESTIMATE
               : PM_SPLIT_BOUND;
}

static const char *certainty(enum pm_split split, enum pm_metric metric)
{
    if (split == PM_SPLIT_UNKNOWN || (metric != PM_SERIALIZATION && metric != PM_TRANSFER))
        return NULL;
    if (split == PM_SPLIT_BOUND)
        return metric == PM_SERIALIZATION ? "at most" : "at least";
    return split == PM_SPLIT_EXACT ? "exact" : "estimate";
}

static bool has_main_loss(const json_t *report, const json_t *region, enum pm_metric metric)
{
    return region == pm_report_global(report) &&
           pm_json_text_is(report, "main_loss.metric", pm_metric_table[metric].key);
}

static bool is_shown(const json_t *report, const json_t *region, enum pm_metric metric)
{
    bool measured = !isnan(pm_report_efficiency(region, metric));

    if (has_main_loss(report, region, metric))
        return true;
    if (pm_metric_table[metric].parent == PM_COMPUTING)
        return pm_report_efficiency(region, metric) < NOTABLE_STALL;
    switch (metric) {
    case PM_PARALLEL:
        return true;
    case PM_MPI_PARALLEL: /* as the root's only factor, it would repeat the root */
        for (int other = 0; other < PM_METRICS; other++)
            if (other != PM_MPI_PARALLEL && pm_metric_table[other].parent == PM_PARALLEL &&
                is_shown(report, region, other))
                return true;
        return false;
    case PM_LOAD_BALANCE_IN_NODE: /* on one node, these would repeat the load balance */
    case PM_LOAD_BALANCE_BETWEEN_NODES:
        return measured && pm_json_number(report, "nodes") > 1;
    case PM_COMPUTING: /* older reports do not have the key */
        for (int child = metric + 1; child < PM_METRICS; child++)
            if (pm_metric_table[child].parent == PM_COMPUTING && is_shown(report, region, child))
                return true;
        return measured ? pm_report_efficiency(region, metric) < NOTABLE_STALL
                        : region == pm_report_global(report) &&
                              json_is_null(json_object_get(region, "outside_mpi"));
    case PM_SERIALIZATION: /* users look for these, so say when the run lacks them */
    case PM_TRANSFER:
        return measured || region == pm_report_global(report);
    default:
        return measured;
    }
}

/* Serialization and transfer multiply to the communication efficiency, which limits each bound. A
 * bound has a band only if all that it allows lies in one. */
static void set_range(const json_t *report, const json_t *region, enum pm_metric metric,
                      struct pm_tree_row *row)
{
    row->least = row->most = row->value;
    if (!row->certainty || pm_report_split(report) != PM_SPLIT_BOUND)
        return;
    if (metric == PM_SERIALIZATION)
        row->least = fmin(row->value, pm_report_efficiency(region, PM_COMMUNICATION));
    else
        row->most = 1;
    if (row->band &&
        strcmp(pm_report_band(report, row->least), pm_report_band(report, row->most)) != 0)
        row->band = NULL;
}

struct pm_tree pm_tree_of(const json_t *report, const json_t *region, bool every_metric)
{
    const struct pm_tree_row *nearest[PM_METRICS]; /* a metric's row, or that of an ancestor */
    struct pm_tree tree = {0};

    for (int i = 0; i < PM_METRICS; i++) {
        const struct pm_metric_info *metric = &pm_metric_table[i];
        const struct pm_tree_row *above = metric->parent < 0 ? NULL : nearest[metric->parent];
        double value = pm_report_efficiency(region, i);

        nearest[i] = above;
        if (!every_metric && !is_shown(report, region, i))
            continue;
        nearest[i] = &tree.rows[tree.count];
        tree.rows[tree.count++] = (struct pm_tree_row){
            .metric = metric,
            .parent = above ? above->metric : NULL,
            .depth = above ? above->depth + 1 : 0,
            .value = value,
            .band = pm_report_band(report, value),
            .certainty = isnan(value) ? NULL : certainty(pm_report_split(report), i),
            .main_loss =
                has_main_loss(report, region, i) ? pm_json_text(report, "main_loss.cause") : NULL,
        };
        set_range(report, region, i, &tree.rows[tree.count - 1]);
    }
    return tree;
}

static json_t *tree_json(const json_t *report, const json_t *region)
{
    struct pm_tree tree = pm_tree_of(report, region, false);
    json_t *rows = json_array();

    for (const struct pm_tree_row *row = tree.rows; row < tree.rows + tree.count; row++)
        json_array_append_new(rows,
                              json_pack("{ss si ss* ss* so so ss*}", "key", row->metric->key,
                                        "depth", row->depth, "band", row->band, "certainty",
                                        row->certainty, "least", pm_json_real(row->least), "most",
                                        pm_json_real(row->most), "main_loss", row->main_loss));
    return rows;
}

json_t *pm_report_for_page(const json_t *report)
{
    const json_t *regions = json_object_get(report, "regions");
    json_t *copy = json_copy((json_t *)report), *metrics = json_object(), *trees = json_array();
    const char *band =
        pm_report_band(report, pm_report_efficiency(pm_report_global(report), PM_PARALLEL));
    /* A saved verdict from before "work_share" judged the parallel efficiency. */
    double work = pm_json_number(report, "work_share");
    const json_t *calls = json_object_get(report, "calls");
    json_t *places = json_object();

    for (const struct pm_metric_info *row = pm_metric_table; row < pm_metric_table + PM_METRICS;
         row++)
        json_object_set_new(
            metrics, row->key,
            json_pack("{ss ss}", "label", row->label, "explanation", row->explanation));
    for (size_t i = 0; i < json_array_size(regions); i++)
        json_array_append_new(trees, tree_json(report, json_array_get(regions, i)));
    for (size_t i = 0; i < json_array_size(calls) && pm_report_status(report) != PM_STATUS_COMPLETE;
         i++) {
        const char *name = pm_json_text_or(json_array_get(calls, i), "name", "");
        struct pm_phrase place = pm_calls_standing(report, name);

        if (*place.text)
            json_object_set_new(places, name, json_string(place.text + 1));
    }
    json_object_del(copy, PM_MERGE_DATA);
    json_object_set_new(copy, "band", json_pack("s?", band));
    json_object_set_new(
        copy, "view",
        json_pack("{sb so so ss ss ss s[sss] ss ss? so}", "all_ranks", pm_report_covers_all(report),
                  "metrics", metrics, "trees", trees, "split", pm_words_split(report).text,
                  "counters", pm_words_counters(report).text, "dropped",
                  pm_describe_dropped(report).text, "unclear", pm_words_unclear_polls(report).text,
                  pm_words_unclear_threads(report).text, pm_words_unclassified(report).text,
                  "no_advice", pm_words_no_advice(report).text, "work_band",
                  isnan(work) ? band : pm_report_band(report, work), "standing", places));
    return copy;
}
