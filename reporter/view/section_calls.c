/* The sections of the full report that are about MPI calls and messages. */
#include <math.h>
#include <string.h>

#include "reporter/report/describe.h"
#include "reporter/report/report.h"
#include "reporter/view/sections.h"
#include "reporter/view/table.h"

enum { MATRIX_CELLS = 32, HEAVIEST_LINKS = 10 };

void pm_section_calls(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {
        {"Call", "name", PM_CELL_TEXT},      {"Count", "count", PM_CELL_COUNT},
        {"Time", "time_s", PM_CELL_SECONDS}, {"Share", "share", PM_CELL_PERCENT},
        {"Mean", "mean_s", PM_CELL_SECONDS}, {"Max", "max_s", PM_CELL_SECONDS},
        {"Bytes", "bytes", PM_CELL_BYTES},   {0}};
    static const struct pm_column split_columns[] = {
        {"Call", "name", PM_CELL_TEXT},
        {"Time", "time_s", PM_CELL_SECONDS},
        {"Waiting for the last rank", "wait_s", PM_CELL_SECONDS},
        {"The operation", "operation_s", PM_CELL_SECONDS},
        {0}};
    const json_t *calls = json_object_get(report, "calls");
    json_t *messages = json_array(), *io = json_array(), *collectives = json_array(), *call;
    size_t index;

    json_array_foreach(calls, index, call)
    {
        json_t *row = json_copy(call);

        pm_json_set(row, "share",
                    pm_json_real(pm_json_number(call, "time_s") / pm_report_rank_seconds(report)));
        if (!isnan(pm_json_number(call, "wait_s")))
            json_array_append(collectives, call);
        json_array_append_new(pm_json_text_is(call, "kind", "io") ? io : messages, row);
    }
    pm_table_section(out, "MPI calls, summed over ranks", columns, messages, SIZE_MAX);
    pm_table_section(out, "MPI-IO calls", columns, io, SIZE_MAX);
    pm_table_section(out, "Collectives over all ranks", split_columns, collectives, SIZE_MAX);
}

void pm_section_sites(FILE *out, const json_t *report)
{
    static const struct pm_column places[] = {{"Site", "number", PM_CELL_INTEGER},
                                              {"Call", "call", PM_CELL_TEXT},
                                              {"Source", "source", PM_CELL_TEXT},
                                              {"Function", "function", PM_CELL_TEXT},
                                              {0}};
    static const struct pm_column costs[] = {{"Site", "number", PM_CELL_INTEGER},
                                             {"Call", "call", PM_CELL_TEXT},
                                             {"Ranks", "ranks", PM_CELL_COUNT},
                                             {"Count", "count", PM_CELL_COUNT},
                                             {"Time", "time_s", PM_CELL_SECONDS},
                                             {"Mean", "mean_s", PM_CELL_SECONDS},
                                             {"Max", "max_s", PM_CELL_SECONDS},
                                             {"Bytes", "bytes", PM_CELL_BYTES},
                                             {0}};
    const json_t *sites = json_object_get(report, "sites");
    json_t *rows = json_array(), *site;
    size_t index;

    json_array_foreach(sites, index, site)
    {
        json_t *row = json_copy(site);

        pm_json_set(row, "number", pm_json_count(index + 1));
        pm_json_set(row, "source", json_string(pm_describe_site(site).text));
        json_array_append_new(rows, row);
    }
    pm_table_section(out, "Call sites", places, json_incref(rows), SIZE_MAX);
    pm_table_section(out, "Time at each call site", costs, rows, SIZE_MAX);
}

static const char *traffic_label(const char *kind)
{
    static const char *const labels[][2] = {{"point_to_point", "Point-to-point"},
                                            {"collective", "Collective"},
                                            {"one_sided", "One-sided"},
                                            {"io", "MPI-IO"}};

    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++)
        if (strcmp(kind, labels[i][0]) == 0)
            return labels[i][1];
    return kind;
}

void pm_section_sizes(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {
        {"Kind", "label", PM_CELL_TEXT},    {"From", "min_bytes", PM_CELL_BYTES},
        {"To", "max_bytes", PM_CELL_BYTES}, {"Messages", "count", PM_CELL_COUNT},
        {"", "bar", PM_CELL_FIXED},         {0}};
    const json_t *sizes = json_object_get(report, "message_sizes");
    struct pm_style style = pm_text_style(out);
    json_t *rows = json_array(), *bin;
    double most = 0;
    size_t index;

    json_array_foreach(sizes, index, bin) most = fmax(most, pm_json_number(bin, "count"));
    json_array_foreach(sizes, index, bin)
    {
        json_t *row = json_copy(bin);
        double share = pm_json_number(bin, "count") / most;

        pm_json_set(row, "label", json_string(traffic_label(pm_json_text_or(bin, "kind", ""))));
        pm_json_set(row, "bar", json_string(pm_text_bar(style, share, 25).text));
        json_array_append_new(rows, row);
    }
    pm_table_section(out, "Message sizes", columns, rows, SIZE_MAX);
}

static void print_matrix(FILE *out, const json_t *links, double ranks)
{
    static const char *const shades[2][5] = {{". ", "- ", "+ ", "* ", "# "},
                                             {"· ", "░░", "▒▒", "▓▓", "██"}};
    const char *const *shade = shades[pm_text_style(out).unicode];
    double bytes[MATRIX_CELLS][MATRIX_CELLS] = {0}, most = 0, group = ceil(ranks / MATRIX_CELLS);
    int cells = ceil(ranks / group);

    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        double from = pm_json_number(link, "from"), to = pm_json_number(link, "to");

        if (from < ranks && to < ranks)
            most = fmax(most, bytes[(int)(from / group)][(int)(to / group)] +=
                              pm_json_number_or(link, "bytes", 0));
    }
    pm_text_paragraph(out, 0, "Senders down, receivers across, %s a cell. The darkest holds %s.",
                      pm_text_amount(group, "rank").text, pm_text_bytes(most).text);
    fprintf(out, "\n%8s", "0");
    for (int to = 4; to < cells; to += 4)
        fprintf(out, "%8.0f", to * group);
    for (int from = 0; from < cells; from++) {
        fprintf(out, "\n%6.0f ", from * group);
        for (int to = 0; to < cells; to++)
            fputs(shade[most > 0 ? (int)ceil(bytes[from][to] / most * 4) : 0], out);
    }
    fputs("\n\n", out);
}

static int by_bytes(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "bytes", "from");
}

void pm_section_peers(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {{"From rank", "from", PM_CELL_INTEGER},
                                               {"To rank", "to", PM_CELL_INTEGER},
                                               {"Bytes", "bytes", PM_CELL_BYTES},
                                               {"Messages", "messages", PM_CELL_COUNT},
                                               {0}};
    json_t *links = pm_report_links(report);

    if (json_array_size(links)) {
        pm_table_heading(out, "Who talks to whom");
        fprintf(out, "Point-to-point messages carried %s in all.\n",
                pm_text_bytes(pm_json_number(report, "peers.bytes")).text);
        print_matrix(out, links, pm_json_number(report, "ranks"));
        pm_json_sort(links, by_bytes);
        pm_table_print(out, columns, links, HEAVIEST_LINKS);
    }
    json_decref(links);
}
