/* A snapshot laid out for a person. */
#ifndef PM_VIEW_H
#define PM_VIEW_H

#include <jansson.h>

#include "reporter/top/canvas.h"

enum pm_rank_order { PM_BY_RANK, PM_BY_BUSIEST, PM_BY_LONGEST_CALL, PM_RANK_ORDERS };

struct pm_view {
    const char *job;     /* the id given with --job; NULL for this node's runs */
    const json_t *bands; /* an object with a report's "bands" */
    enum pm_rank_order order;
    bool all_regions;
};

void pm_view_draw(struct pm_canvas *canvas, const struct pm_view *view, const json_t *snapshot);

void pm_view_draw_gpus(struct pm_canvas *canvas, const struct pm_view *view, const json_t *gpus);

/* The ranks of one run: a bar for each, and first a map if there are too many to see at once. */
bool pm_view_has_many_ranks(const json_t *run);
void pm_view_draw_map(struct pm_canvas *canvas, const struct pm_view *view, const json_t *run);
void pm_view_draw_bars(struct pm_canvas *canvas, const struct pm_view *view, const json_t *run);

#endif
