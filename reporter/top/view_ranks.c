/* The ranks of a run: a map with one character for each, and a bar for each. */
#include <math.h>

#include "reporter/analysis/losses.h"
#include "reporter/analysis/rating.h"
#include "reporter/report/outside.h"
#include "reporter/top/view.h"

enum { FEW_RANKS = 12, MAP_LINES = 8, CELL_WIDTH = 58, CELL_GAP = 3, PLACE_WIDTH = 30 };

/* A rank's share of useful work in the last interval, or of the whole run before the first
 * interval. */
static double useful_share(const json_t *row)
{
    const json_t *interval = json_object_get(row, "interval");
    double useful = pm_json_number(row, "useful_s"),
           elapsed = pm_json_number(interval, "elapsed_s");

    if (elapsed > 0)
        return pm_outside_work(interval, pm_json_number(interval, "useful_s")) / elapsed;
    return pm_json_number_or(row, "interval_useful",
                             pm_outside_work(row, useful) /
                                 (useful + pm_json_number(row, "mpi_s")));
}

/* What took most of a rank's time outside MPI in the last interval. */
static const char *outside_mpi(const json_t *row)
{
    static const char *const stalls[PM_STALLS] = {[PM_LOSS_CORE] = "waiting for a core",
                                                  [PM_LOSS_SLEEP] = "sleeping",
                                                  [PM_LOSS_FILE_IO] = "file I/O"};
    const json_t *interval = json_object_get(row, "interval");
    double most = pm_outside_work(interval, pm_json_number(interval, "useful_s"));
    const char *word = "working";

    for (int stall = 0; stall < PM_STALLS; stall++) {
        if (pm_stall_seconds(interval, stall) > most) {
            most = pm_stall_seconds(interval, stall);
            word = stalls[stall];
        }
    }
    return word;
}

/* One character for `count` ranks from `first` on. The busiest stands for them, since the others
 * wait for it. */
static void draw_level(struct pm_canvas *canvas, const struct pm_view *view, const json_t *ranks,
                       size_t first, size_t count)
{
    double most = 0;

    for (size_t i = first; i < first + count && i < json_array_size(ranks); i++) {
        if (pm_json_text_is(json_array_get(ranks, i), "state", "ended")) {
            pm_canvas_put(canvas, "alert", "X");
            return;
        }
        most = fmax(most, useful_share(json_array_get(ranks, i)));
    }
    pm_canvas_put(canvas, pm_report_band(view->bands, most), "%s",
                  pm_text_level(canvas->style, most));
}

static int rank_digits(const json_t *run)
{
    return fmax(4, floor(log10(pm_json_number(run, "ranks"))) + 1);
}

bool pm_view_has_many_ranks(const json_t *run)
{
    return json_array_size(json_object_get(run, "per_rank")) > FEW_RANKS;
}

void pm_view_draw_map(struct pm_canvas *canvas, const struct pm_view *view, const json_t *run)
{
    const json_t *ranks = json_object_get(run, "per_rank");
    int digits = rank_digits(run);
    size_t size = json_array_size(ranks), across = 8;

    while ((int)(2 * across) + digits + 1 <= canvas->width)
        across *= 2;

    size_t group = (size + across * MAP_LINES - 1) / (across * MAP_LINES);
    if (group == 1)
        pm_canvas_put(canvas, "dim", "Useful time now, one mark for each rank");
    else
        pm_canvas_put(canvas, "dim", "Useful time now, for the busiest of each %zu ranks", group);
    pm_canvas_end_line(canvas);
    for (size_t first = 0; first < size; pm_canvas_end_line(canvas)) {
        pm_canvas_put(canvas, "dim", "%*.0f ", digits,
                      pm_json_number(json_array_get(ranks, first), "rank"));
        for (size_t i = 0; i < across && first < size; i++, first += group)
            draw_level(canvas, view, ranks, first, group);
    }
}

struct cell {
    int width, digits, host, bar; /* the widths of the whole and of its parts; 0 leaves one out */
};

static void draw_place(struct pm_canvas *canvas, const json_t *row, int width)
{
    const char *call = pm_json_text(row, "call");
    double seconds = pm_json_number(row, "call_s");
    struct pm_word duration = pm_text_seconds(seconds);
    int name_width = width - pm_text_width(duration.text) - 1;
    char name[300];

    if (pm_json_text_is(row, "state", "finished")) {
        pm_canvas_put(canvas, "dim", "%s", pm_text_fit("MPI_Finalize", width).text);
    } else if (pm_json_text_is(row, "state", "ended")) {
        snprintf(name, sizeof name, "ended %s%s", call ? "in " : "", call ? call : "outside MPI");
        pm_canvas_put(canvas, "poor", "%s", pm_text_fit(name, width).text);
    } else if (!call) {
        pm_canvas_put(canvas, "dim", "%s", pm_text_fit(outside_mpi(row), width).text);
    } else {
        snprintf(name, sizeof name, "%s%s", call, pm_json_is_true(row, "polling") ? " loop" : "");
        /* A name that is too long loses its "MPI_" first. */
        bool shorten = pm_text_width(name) > name_width && pm_text_width(name) > 4;
        pm_canvas_put(canvas, seconds >= 1 ? "bold" : NULL, "%s %s",
                      pm_text_fit(name + 4 * shorten, fmax(4, name_width)).text, duration.text);
    }
}

/* The headings, if `row` is NULL. */
static void draw_cell(struct pm_canvas *canvas, const struct pm_view *view, const struct cell *cell,
                      const json_t *row)
{
    int start = canvas->column, share_width = cell->bar ? cell->bar + 6 : 5;
    int place = start + cell->digits + 1 + (cell->host ? cell->host + 1 : 0) + share_width;
    double share = useful_share(row);

    if (row)
        pm_canvas_put(canvas, NULL, "%*.0f ", cell->digits, pm_json_number(row, "rank"));
    else
        pm_canvas_put(canvas, "dim", "%*s ", cell->digits, "Rank");
    if (cell->host)
        pm_canvas_put(canvas, row ? NULL : "dim", "%s ",
                      pm_text_pad(pm_json_text_or(row, "host", "Host"), cell->host).text);
    if (!row) {
        pm_canvas_put(canvas, "dim", "%s", cell->bar >= 5 ? "Useful now" : "Now");
        pm_canvas_move(canvas, place);
        pm_canvas_put(canvas, "dim", "In");
        return;
    }
    pm_canvas_put(canvas, NULL, "%3.0f%% ", isnan(share) ? 0 : 100 * share);
    pm_canvas_put(canvas, pm_report_band(view->bands, share), "%s",
                  pm_text_bar(canvas->style, share, cell->bar).text);
    pm_canvas_move(canvas, place);
    draw_place(canvas, row, start + cell->width - place);
}

static int by_busiest(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "interval_useful", "rank");
}

static int by_longest_call(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "call_s", "rank");
}

static struct cell cell_for(const json_t *run, int width)
{
    const json_t *ranks = json_object_get(run, "per_rank");
    struct cell cell = {width, rank_digits(run), 0, 0};

    for (size_t i = 0;
         width >= 50 && pm_json_number(run, "nodes") > 1 && i < json_array_size(ranks); i++) {
        int host = pm_text_width(pm_json_text_or(json_array_get(ranks, i), "host", ""));

        cell.host = fmin(12, fmax(cell.host, fmax(4, host)));
    }

    int room = width - cell.digits - 7 - (cell.host ? cell.host + 1 : 0);
    cell.bar = room >= 22 ? fmin(40, fmax(room / 4.0, room - PLACE_WIDTH)) : 0;
    return cell;
}

void pm_view_draw_bars(struct pm_canvas *canvas, const struct pm_view *view, const json_t *run)
{
    json_t *ranks = json_copy(json_object_get(run, "per_rank"));
    size_t size = json_array_size(ranks);
    int across =
        !pm_view_has_many_ranks(run) ? 1 : fmax(1, floor(canvas->width / (double)CELL_WIDTH));
    int pitch = (canvas->width + CELL_GAP) / across;
    struct cell cell = cell_for(run, pitch - CELL_GAP);

    if (view->order != PM_BY_RANK)
        pm_json_sort(ranks, view->order == PM_BY_BUSIEST ? by_busiest : by_longest_call);
    for (int i = 0; i < across; i++) {
        pm_canvas_move(canvas, i * pitch);
        draw_cell(canvas, view, &cell, NULL);
    }
    pm_canvas_end_line(canvas);
    for (size_t first = 0; first < size; first += across, pm_canvas_end_line(canvas))
        for (int i = 0; i < across && first + i < size && pm_canvas_is_visible(canvas); i++) {
            pm_canvas_move(canvas, i * pitch);
            draw_cell(canvas, view, &cell, json_array_get(ranks, first + i));
        }
    json_decref(ranks);
}
