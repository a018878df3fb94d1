#include "reporter/top/view.h"

#include <math.h>

#include "reporter/analysis/hours.h"
#include "reporter/analysis/rating.h"
#include "reporter/report/describe.h"
#include "reporter/view/standing.h"

enum { FEW_REGIONS = 4, STANDING_LINES = 4 };

static void draw_title(struct pm_canvas *canvas, const json_t *run)
{
    struct pm_phrase job = pm_describe_job(run, false);
    double ranks = pm_json_number(run, "ranks");

    pm_canvas_put(canvas, "bold", "%s",
                  pm_text_fit(pm_json_text_or(run, "executable", "?"), canvas->width / 3).text);
    if (*job.text)
        pm_canvas_put(canvas, NULL, "  %s", job.text);
    pm_canvas_put(canvas, NULL, "  %s  %s",
                  pm_text_seconds(pm_json_number(pm_report_global(run), "elapsed_s")).text,
                  pm_describe_size(run).text);
    if (!pm_report_covers_all(run))
        pm_canvas_put(canvas, NULL, ", of %s in all", pm_text_amount(ranks, "rank").text);
    pm_canvas_end_line(canvas);
}

static void draw_stall(struct pm_canvas *canvas, const json_t *run)
{
    struct pm_phrase text = pm_text_format(
        pm_report_covers_all(run)
            ? "DEADLOCK? Every rank has been waiting in MPI for %s."
            : "STALLED: every rank here has been waiting in MPI for %s, for other ranks or in a "
              "deadlock.",
        pm_text_seconds(pm_json_number(run, "stalled_s")).text);

    pm_canvas_paragraph(canvas, "alert", text.text);
}

/* Lists where the most ranks are, and where the fewest are: the others usually wait for those. */
static void draw_standing(struct pm_canvas *canvas, const json_t *run)
{
    bool stalled = !isnan(pm_json_number(run, "stalled_s"));
    json_t *rows = pm_standing_of(run), *row;
    size_t size = json_array_size(rows), index;

    if (stalled)
        draw_stall(canvas, run);
    json_array_foreach(rows, index, row)
    {
        bool ended = pm_json_text_is(row, "state", "ended");
        bool listed = index == 0 || index + STANDING_LINES > size;

        if (!ended && !(listed && (stalled || pm_view_has_many_ranks(run))))
            continue;
        pm_canvas_put(canvas, ended ? "poor" : NULL, "  %s%s", ended ? "ended: " : "",
                      pm_standing_phrase(row, canvas->width - (ended ? 9 : 2)).text);
        pm_canvas_end_line(canvas);
    }
    json_decref(rows);
}

struct region_layout {
    int name, bar;     /* widths; the bar may have none */
    bool words, parts; /* there is room for the band's word, and for the two factors */
};

static struct region_layout region_layout(int width, const json_t *regions, size_t shown)
{
    struct region_layout layout = {6, 0, width >= 36, width >= 72};
    int fixed = (layout.words ? 22 : 15) + (layout.parts ? 32 : 0);

    for (size_t i = 0; i < shown; i++)
        layout.name = fmax(layout.name,
                           pm_text_width(pm_json_text_or(json_array_get(regions, i), "name", "")));
    layout.name = fmax(6, fmin(layout.name, width - fixed - (width >= 50 ? 11 : 0)));
    layout.bar = fmin(30, width - fixed - layout.name - 1);
    layout.bar = layout.bar < 5 ? 0 : layout.bar;
    return layout;
}

static void draw_efficiency(struct pm_canvas *canvas, double value, const char *band, bool word)
{
    pm_canvas_put(canvas, isnan(value) ? "dim" : band, "%4s", pm_text_efficiency(value).text);
    if (word && band)
        pm_canvas_put(canvas, band, " %s", band);
}

/* The headings, if `region` is NULL. */
static void draw_region(struct pm_canvas *canvas, struct pm_bands bands, bool all_ranks,
                        const struct region_layout *layout, const json_t *region)
{
    static const struct {
        enum pm_metric metric;
        const char *heading;
    } parts[] = {{PM_LOAD_BALANCE, "Balance now/all"}, {PM_COMMUNICATION, "Comm. now/all"}};
    const json_t *interval = json_object_get(region, "interval");
    double now = pm_region_work_share(interval), overall = pm_region_work_share(region);
    const char *band = pm_band(bands, now, all_ranks);
    int column = layout->name + 2, cell = layout->words ? 11 : 5;

    pm_canvas_put(canvas, region ? NULL : "dim", "%s",
                  pm_text_fit(pm_json_text_or(region, "name", "Region"), layout->name).text);
    pm_canvas_move(canvas, column);
    if (region)
        draw_efficiency(canvas, now, band, layout->words);
    else
        pm_canvas_put(canvas, "dim", "%s", cell + layout->bar > 15 ? "Useful work now" : "Now");
    if (region && layout->bar && !isnan(now))
        pm_canvas_put(canvas, band, " %s", pm_text_bar(canvas->style, now, layout->bar).text);
    pm_canvas_move(canvas, column += cell + (layout->bar ? layout->bar + 1 : 0));
    if (region)
        draw_efficiency(canvas, overall, pm_band(bands, overall, all_ranks), layout->words);
    else
        pm_canvas_put(canvas, "dim", "Overall");
    for (int i = 0; layout->parts && i < 2; i++) {
        pm_canvas_move(canvas, column += i ? 17 : cell);
        if (region)
            pm_canvas_put(canvas, NULL, "%4s / %s",
                          pm_text_efficiency(pm_report_efficiency(interval, parts[i].metric)).text,
                          pm_text_efficiency(pm_report_efficiency(region, parts[i].metric)).text);
        else
            pm_canvas_put(canvas, "dim", "%s", parts[i].heading);
    }
    pm_canvas_end_line(canvas);
}

static void draw_regions(struct pm_canvas *canvas, const struct pm_view *view, const json_t *run)
{
    const json_t *regions = json_object_get(run, "regions");
    size_t size = json_array_size(regions);
    size_t shown = view->all_regions || size <= FEW_REGIONS + 2 ? size : FEW_REGIONS + 1;
    struct region_layout layout = region_layout(canvas->width, regions, shown);
    struct pm_bands bands = pm_bands_of(view->bands, NULL);

    draw_region(canvas, bands, pm_report_covers_all(run), &layout, NULL);
    for (size_t i = 0; i < shown; i++)
        draw_region(canvas, bands, pm_report_covers_all(run), &layout, json_array_get(regions, i));
    if (shown < size) {
        pm_canvas_put(canvas, "dim", "and %s: press r",
                      pm_text_amount(size - shown, "shorter region").text);
        pm_canvas_end_line(canvas);
    }
}

static void draw_nothing(struct pm_canvas *canvas, const struct pm_view *view)
{
    if (view->job) {
        pm_canvas_paragraph(
            canvas, NULL,
            pm_text_format("Job %s has no monitored MPI run in progress.", view->job).text);
        return;
    }
    pm_canvas_paragraph(canvas, NULL, "You have no monitored MPI run on this node.");
    pm_canvas_paragraph(canvas, "dim",
                        "Start one with popmeter run, or watch a Slurm job with --job ID.");
}

void pm_view_draw(struct pm_canvas *canvas, const struct pm_view *view, const json_t *snapshot)
{
    const json_t *runs = json_object_get(snapshot, "runs"), *run;
    double silent = pm_json_number(snapshot, "silent_nodes");
    size_t index;

    if (silent > 0) {
        pm_canvas_put(canvas, "fair", "No answer from %s.", pm_text_amount(silent, "node").text);
        pm_canvas_end_line(canvas);
    }
    pm_view_draw_gpus(canvas, view, json_object_get(snapshot, "gpus"));
    if (!json_array_size(runs))
        draw_nothing(canvas, view);
    json_array_foreach(runs, index, run)
    {
        if (index)
            pm_canvas_end_line(canvas);
        draw_title(canvas, run);
        draw_standing(canvas, run);
        draw_regions(canvas, view, run);
        if (pm_view_has_many_ranks(run))
            pm_view_draw_map(canvas, view, run);
        else
            pm_view_draw_bars(canvas, view, run);
    }
    /* Long lists of ranks come last, where they push no other run out of sight. */
    json_array_foreach(runs, index, run)
    {
        if (!pm_view_has_many_ranks(run))
            continue;
        if (json_array_size(runs) > 1) {
            pm_canvas_end_line(canvas);
            draw_title(canvas, run);
        }
        pm_view_draw_bars(canvas, view, run);
    }
}
