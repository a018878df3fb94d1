#include "reporter/view/comparison.h"

#include <math.h>

#include "reporter/base/json.h"
#include "reporter/base/text.h"
#include "reporter/view/table.h"

enum {
    LABEL_WIDTH = 25,
    CELL_WIDTH = 11,
    COLUMNS = (PM_TEXT_COLUMNS - LABEL_WIDTH) / CELL_WIDTH, /* more runs go on below */
};

struct block {
    FILE *out;
    struct pm_style style;
    const json_t *comparison, *cells, *shown;
    size_t first, end;
    bool unmeasured; /* a dash was printed */
};

static void print_runs(FILE *out, const json_t *comparison)
{
    static const struct pm_column columns[] = {
        {"Run", "number", PM_CELL_INTEGER},      {"Report", "name", PM_CELL_TEXT},
        {"Program", "executable", PM_CELL_TEXT}, {"Ranks", "ranks", PM_CELL_COUNT},
        {"Threads", "threads", PM_CELL_COUNT},   {"Nodes", "nodes", PM_CELL_COUNT},
        {"Status", "status", PM_CELL_FIXED},     {0}};
    json_t *runs = json_deep_copy(json_object_get(comparison, "runs"));
    size_t count = json_array_size(runs);

    if (pm_json_number(json_array_get(runs, count - 1), "cores") >
        pm_json_number(json_array_get(runs, 0), "cores"))
        fprintf(out, "%s scaling, against run 1\n\n",
                pm_json_text_is(comparison, "scaling", "weak") ? "Weak" : "Strong");
    else if (count > 1)
        fputs("Runs of one size, against run 1\n\n", out);
    for (size_t i = 0; i < count; i++)
        pm_json_set(json_array_get(runs, i), "number", pm_json_count(i + 1));
    pm_table_print(out, columns, runs, SIZE_MAX);
    json_decref(runs);
}

static void print_figures(const struct block *block, const char *label, const json_t *objects,
                          const char *key, enum pm_quantity quantity)
{
    fprintf(block->out, "%-*s", LABEL_WIDTH, label);
    for (size_t i = block->first; i < block->end; i++)
        fprintf(block->out, "%*s", CELL_WIDTH,
                pm_text_number(quantity, pm_json_number(json_array_get(objects, i), key)).text);
    fputc('\n', block->out);
}

static void print_metric(struct block *block, const json_t *metric)
{
    int indent = pm_json_number(metric, "depth") * 2;
    const char *key = pm_json_text(metric, "key");

    fprintf(block->out, "%*s%-*s", indent, "", LABEL_WIDTH - indent, pm_json_text(metric, "label"));
    for (size_t i = block->first; i < block->end; i++) {
        const json_t *cell = json_array_get(block->cells, i);
        double value = pm_json_number(json_object_get(cell, "efficiency"), key);
        const char *band = pm_json_text(json_object_get(cell, "bands"), key);

        block->unmeasured |= isnan(value);
        if (isnan(value))
            fprintf(block->out, "%*s", CELL_WIDTH, "-");
        else
            fprintf(block->out, "%s%*s %4s%s", pm_text_color(block->style, band), CELL_WIDTH - 5,
                    pm_text_efficiency(value).text, band ? band : "",
                    pm_text_color(block->style, ""));
    }
    fputc('\n', block->out);
}

static void print_block(struct block *block)
{
    const json_t *metrics = json_object_get(block->comparison, "metrics");
    bool weak = pm_json_text_is(block->comparison, "scaling", "weak");

    fprintf(block->out, "%s%-*s", block->first ? "\n" : "", LABEL_WIDTH, "Run");
    for (size_t i = block->first; i < block->end; i++)
        fprintf(block->out, "%*zu", CELL_WIDTH, i + 1);
    fputc('\n', block->out);
    print_figures(block, "Cores", json_object_get(block->comparison, "runs"), "cores", PM_AS_COUNT);
    print_figures(block, "Elapsed", block->cells, "elapsed_s", PM_AS_SECONDS);
    print_figures(block, weak ? "Scaled speed-up" : "Speed-up", block->cells, "speedup",
                  PM_AS_FIGURE);
    for (size_t i = 0, next = 0; i < json_array_size(metrics); i++) {
        const json_t *metric = json_array_get(metrics, i);

        if (json_equal(json_object_get(metric, "key"), json_array_get(block->shown, next))) {
            print_metric(block, metric);
            next++;
        }
    }
}

static void print_sentences(FILE *out, int indent, const json_t *sentences)
{
    for (size_t i = 0; i < json_array_size(sentences); i++)
        pm_text_paragraph(out, indent, "%s", json_string_value(json_array_get(sentences, i)));
}

void pm_compare_print(FILE *out, const json_t *comparison)
{
    const json_t *regions = json_object_get(comparison, "regions");
    const json_t *notes = json_object_get(comparison, "notes");
    struct block block = {.out = out, .style = pm_text_style(out), .comparison = comparison};

    print_runs(out, comparison);
    for (size_t i = 0; i < json_array_size(regions); i++) {
        const json_t *region = json_array_get(regions, i);
        size_t runs = json_array_size(block.cells = json_object_get(region, "runs"));

        block.shown = json_object_get(region, "shown");
        pm_table_heading(out, pm_json_text(region, "name"));
        for (block.first = 0; block.first < runs; block.first = block.end) {
            block.end = block.first + COLUMNS < runs ? block.first + COLUMNS : runs;
            print_block(&block);
        }
    }
    if (block.unmeasured || json_array_size(notes))
        fputs(block.unmeasured ? "\nA dash stands for \"not measured\".\n" : "\n", out);
    print_sentences(out, 0, notes);
    if (json_object_get(comparison, "gate")) {
        bool passed = pm_json_is_true(comparison, "gate.passed");

        fprintf(out, "\n%s%s%s\n", pm_text_color(block.style, passed ? "good" : "poor"),
                passed ? "The gate passed." : "The gate failed:", pm_text_color(block.style, ""));
        print_sentences(out, 2, pm_json_get(comparison, "gate.failures"));
    }
}
