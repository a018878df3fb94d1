/* The GPUs of a snapshot: for each job its hours, and a line for each device. */
#include <math.h>

#include "reporter/analysis/rating.h"
#include "reporter/top/view.h"

enum { PLACE_WIDTH = 16, FIGURES_WIDTH = 42, BAR_WIDTH_MAX = 20 };

static void draw_hours(struct pm_canvas *canvas, const char *job, const json_t *gpus)
{
    double used = 0, lost = 0;

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        used += pm_json_number_or(json_array_get(gpus, i), "busy_s", 0) / 3600;
        lost += pm_json_number_or(json_array_get(gpus, i), "idle_s", 0) / 3600;
    }
    pm_canvas_put(canvas, "bold", "GPUs of job %s", job);
    if (used + lost > 0)
        pm_canvas_put(canvas, NULL, "  %s GPU-hours used, %s lost", pm_text_figure(used).text,
                      pm_text_figure(lost).text);
    pm_canvas_end_line(canvas);
}

static void draw_gpu(struct pm_canvas *canvas, struct pm_bands bands, const json_t *gpu, int bar)
{
    double now = pm_json_number(gpu, "busy"), busy = pm_json_number(gpu, "busy_s");
    double overall = busy / (busy + pm_json_number(gpu, "idle_s"));
    double power = pm_json_number(gpu, "power_w");

    pm_canvas_put(canvas, NULL, "%s:%.0f",
                  pm_text_fit(pm_json_text_or(gpu, "host", "?"), PLACE_WIDTH - 4).text,
                  pm_json_number(gpu, "index"));
    pm_canvas_move(canvas, PLACE_WIDTH);
    if (isnan(now)) {
        pm_canvas_put(canvas, "dim", "not measured: %s",
                      pm_json_text_or(gpu, "not_measured", "the job has no step here"));
    } else {
        pm_canvas_put(canvas, pm_band(bands, now, true), "%4s %s", pm_text_percent(now).text,
                      pm_text_bar(canvas->style, now, bar).text);
        pm_canvas_put(canvas, pm_band(bands, overall, true), " %7s", pm_text_percent(overall).text);
        pm_canvas_put(canvas, NULL, " %9s %10s %7s",
                      pm_text_count(pm_json_number(gpu, "processes")).text,
                      pm_text_bytes(pm_json_number(gpu, "memory_bytes")).text,
                      isnan(power) ? "-" : pm_text_format("%.0f W", power).text);
    }
    pm_canvas_end_line(canvas);
}

void pm_view_draw_gpus(struct pm_canvas *canvas, const struct pm_view *view, const json_t *gpus)
{
    int bar = (int)fmax(0, fmin(BAR_WIDTH_MAX, canvas->width - PLACE_WIDTH - FIGURES_WIDTH));
    json_t *jobs = pm_json_group(gpus, "job.id"), *rows;
    const char *job;

    json_object_foreach(jobs, job, rows)
    {
        draw_hours(canvas, job, rows);
        pm_canvas_put(canvas, "dim", "%-*s%-*s %7s %9s %10s %7s", PLACE_WIDTH, "Node:GPU", 5 + bar,
                      bar >= 3 ? "Busy now" : "Now", "Overall", "Processes", "Memory", "Power");
        pm_canvas_end_line(canvas);
        for (size_t i = 0; i < json_array_size(rows); i++)
            draw_gpu(canvas, pm_bands_of(view->bands, NULL), json_array_get(rows, i), bar);
        pm_canvas_end_line(canvas);
    }
    json_decref(jobs);
}
