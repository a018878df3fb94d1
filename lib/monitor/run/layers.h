/* Loads the layers that the run asks for, and passes its events on to them. See ../layer.h. */
#ifndef PM_LAYERS_H
#define PM_LAYERS_H

#include "lib/monitor/layer.h"
#include "lib/monitor/run/run_folder.h"

enum { PM_LAYER_PROFILE, PM_LAYER_TRACE, PM_LAYERS };

struct pm_layers {
    const struct pm_layer *active[PM_LAYERS]; /* NULL for one that is off */
    struct pm_layer_host host;
    struct pm_run_folder *folder;
    bool want_regions; /* one of them needs pm_layers_region */
};

void pm_layers_start(struct pm_layers *layers, struct pm_run_folder *folder);
void pm_layers_region(const struct pm_layers *layers, int index, bool begin);
void pm_layers_stop(struct pm_layers *layers);
void pm_layers_forked(struct pm_layers *layers);
void pm_layer_finish(struct pm_layers *layers, int layer, pm_reduce *reduce);

#endif
