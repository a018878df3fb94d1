/* The profile's sections of the text report. */
#include <math.h>
#include <string.h>

#include "reporter/base/json.h"
#include "reporter/base/text.h"
#include "reporter/view/sections.h"
#include "reporter/view/table.h"

enum {
    FUNCTIONS_SHOWN = 15,
    LIBRARY_SHOWN = 6,
    GRAPHS_SHOWN = 5,
    NEIGHBORS_SHOWN = 3,
    LINES_SHOWN = 10
};

static void print_overview(FILE *out, const json_t *report, const json_t *profile)
{
    double samples = pm_json_number(profile, "samples");
    double lost = pm_json_number(profile, "lost_samples");
    double truncated = pm_json_number(profile, "truncated_samples");
    double openmp = pm_json_number(profile, "openmp_s");

    fprintf(out, "  %s samples of %s time, one every %s, from %s of %s ranks.\n",
            pm_text_count(samples).text, pm_json_text_is(profile, "scope", "user") ? "user" : "CPU",
            pm_text_seconds(pm_json_number(profile, "sample_s")).text,
            pm_text_count(pm_json_number(profile, "ranks")).text,
            pm_text_count(pm_json_number(report, "ranks")).text);
    fprintf(out, "  Over all threads: %s useful, %s in MPI",
            pm_text_seconds(pm_json_number(profile, "useful_s")).text,
            pm_text_seconds(pm_json_number(profile, "mpi_s")).text);
    if (openmp > 0)
        fprintf(out, ", %s in OpenMP's runtime", pm_text_seconds(openmp).text);
    fputs(".\n", out);
    if (lost > 0)
        fprintf(out, "  %s more samples were lost on a crowded CPU.\n", pm_text_count(lost).text);
    if (truncated > 0.01 * samples)
        fprintf(out, "  %s of the stacks lack their outer callers, so total times are too low.\n",
                pm_text_percent(truncated / samples).text);
    fputc('\n', out);
}

/* Copies of the rows of the program's own code, or else of MPI and OpenMP, with their share of
 * `whole` seconds. */
static json_t *with_shares(const json_t *rows, bool useful, double whole)
{
    json_t *chosen = json_array(), *row;
    size_t index;

    json_array_foreach(rows, index, row)
    {
        double self = pm_json_number(row, "self_s");

        if (self > 0 && useful == !strcmp(pm_json_text_or(row, "kind", "useful"), "useful")) {
            row = json_copy(row);
            json_object_set_new(row, "share", pm_json_real(self / whole));
            json_array_append_new(chosen, row);
        }
    }
    return chosen;
}

/* Prints a table whose rows also have a "place": FILE:LINE. */
static void print_rows(FILE *out, const struct pm_column *columns, const json_t *rows, size_t limit)
{
    json_t *copies = json_deep_copy(rows), *row;
    size_t index;

    json_array_foreach(copies, index, row)
    {
        const char *file = pm_json_text(row, "file");
        double line = pm_json_number(row, "line");

        if (file)
            json_object_set_new(row, "place",
                                line > 0 ? json_sprintf("%s:%.0f", file, line) : json_string(file));
    }
    pm_table_print(out, columns, copies, limit);
    json_decref(copies);
}

static void print_functions(FILE *out, const char *heading, const json_t *rows, size_t limit)
{
    const struct pm_column columns[] = {
        {heading, "name", PM_CELL_TEXT},          {"Share", "share", PM_CELL_PERCENT},
        {"Self", "self_s", PM_CELL_SECONDS},      {"Total", "total_s", PM_CELL_SECONDS},
        {"Least", "self.min", PM_CELL_SECONDS},   {"Most", "self.max", PM_CELL_SECONDS},
        {"On", "self.max_rank", PM_CELL_INTEGER}, {0},
    };

    pm_table_print(out, columns, rows, limit);
}

static void print_imbalance(FILE *out, const json_t *profile)
{
    static const struct pm_column columns[] = {
        {"Function", "name", PM_CELL_TEXT},  {"Line", "place", PM_CELL_TEXT},
        {"Share", "share", PM_CELL_PERCENT}, {"That rank", "rank_s", PM_CELL_SECONDS},
        {"Mean", "mean_s", PM_CELL_SECONDS}, {0},
    };
    const json_t *rows = pm_json_get(profile, "imbalance.functions");

    if (!(pm_json_number(profile, "ranks") > 1))
        return;
    pm_table_heading(out, "Profile: what causes the load imbalance");
    if (!json_array_size(rows)) {
        fputs("  No function stands out on the busiest rank.\n", out);
        return;
    }
    fprintf(out, "  Rank %.0f computes for %s longer than the mean rank, in:\n\n",
            pm_json_number(profile, "imbalance.rank"),
            pm_text_seconds(pm_json_number(profile, "imbalance.excess_s")).text);
    print_rows(out, columns, rows, LINES_SHOWN);
}

static void print_neighbors(FILE *out, const json_t *functions, const char *label,
                            const json_t *pairs)
{
    for (size_t i = 0; i < json_array_size(pairs) && i < NEIGHBORS_SHOWN; i++) {
        const json_t *pair = json_array_get(pairs, i);
        const json_t *other =
            json_array_get(functions, json_integer_value(json_array_get(pair, 0)));

        fprintf(out, "    %-9s %9s  %s\n", i ? "" : label,
                pm_text_seconds(json_number_value(json_array_get(pair, 1))).text,
                pm_text_fit_name(pm_json_text_or(other, "name", "?"), PM_TEXT_COLUMNS - 25).text);
    }
}

static void print_graph(FILE *out, const json_t *functions, const json_t *hottest)
{
    pm_table_heading(out, "Profile: callers and callees");
    for (size_t i = 0; i < json_array_size(hottest) && i < GRAPHS_SHOWN; i++) {
        const json_t *row = json_array_get(hottest, i);

        fprintf(out, "  %s\n",
                pm_text_fit_name(pm_json_text_or(row, "name", "?"), PM_TEXT_COLUMNS - 2).text);
        print_neighbors(out, functions, "called by", pm_json_get(row, "callers"));
        print_neighbors(out, functions, "calls", pm_json_get(row, "callees"));
    }
}

static void print_lines(FILE *out, const json_t *profile, const json_t *hottest)
{
    static const struct pm_column columns[] = {
        {"Line", "place", PM_CELL_TEXT},
        {"Function", "function", PM_CELL_TEXT},
        {"Share", "share", PM_CELL_PERCENT},
        {"Self", "self_s", PM_CELL_SECONDS},
        {0},
    };
    json_t *rows =
        with_shares(pm_json_get(profile, "lines"), true, pm_json_number(profile, "useful_s"));

    pm_table_heading(out, "Profile: hottest lines");
    if (json_array_size(rows))
        print_rows(out, columns, rows, LINES_SHOWN);
    if (!pm_json_text(hottest, "file"))
        fputs("  The hottest function has no line numbers: compile it with -g.\n", out);
    json_decref(rows);
}

static void print_blocked(FILE *out, const json_t *profile)
{
    static const struct pm_column columns[] = {
        {"Function", "function", PM_CELL_TEXT},
        {"Line", "place", PM_CELL_TEXT},
        {"In", "call", PM_CELL_TEXT},
        {"All ranks", "time_s", PM_CELL_SECONDS},
        {0},
    };
    const json_t *rows = json_object_get(profile, "blocked");

    if (!json_array_size(rows))
        return;
    pm_table_heading(out, "Profile: where ranks were blocked outside MPI");
    print_rows(out, columns, rows, LINES_SHOWN);
}

void pm_section_profile(FILE *out, const json_t *report)
{
    const json_t *profile = json_object_get(report, "profile");
    const json_t *functions = pm_json_get(profile, "functions");
    const char *reason = pm_json_text(profile, "reason");

    if (!json_is_object(profile))
        return;
    pm_table_heading(out, "Profile");
    if (reason)
        pm_text_paragraph(out, 2, "%s on %s.",
                          functions ? "Not all threads were sampled" : "Not measured", reason);
    if (!functions)
        return;
    double outside = pm_json_number(profile, "mpi_s") + pm_json_number_or(profile, "openmp_s", 0);
    json_t *useful = with_shares(functions, true, pm_json_number(profile, "useful_s"));
    json_t *others = with_shares(functions, false, outside);

    print_overview(out, report, profile);
    if (json_array_size(useful))
        print_functions(out, "Useful time", useful, FUNCTIONS_SHOWN);
    if (json_array_size(others)) {
        fputc('\n', out);
        print_functions(out, "Not useful", others, LIBRARY_SHOWN);
    }
    if (json_array_size(useful)) {
        fputs("\n  Least and Most are the self time of a rank; On is the rank with the most.\n",
              out);
        print_imbalance(out, profile);
        print_graph(out, functions, useful);
        print_lines(out, profile, json_array_get(useful, 0));
    }
    print_blocked(out, profile);
    json_decref(useful);
    json_decref(others);
}
