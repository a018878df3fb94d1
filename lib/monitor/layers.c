#include "lib/monitor/layers.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "lib/monitor/node.h"
#include "lib/monitor/timing.h"

enum { PROFILE, TRACE };
static const struct pm_layer *layers[PM_LAYERS];
bool pm_region_listeners;

static const struct pm_lane *own_lane(void)
{
    return popmeter_preload_lane;
}

static unsigned slot_of(uint64_t key)
{
    return pm_slot(popmeter_preload_thread, key);
}

static struct pm_layer_host host = {.slot = slot_of,
                                    .run_dir = -1,
                                    .next = pm_next,
                                    .mpi_symbol = pm_mpi_symbol,
                                    .lane = own_lane,
                                    .warn = pm_warn};

static void close_folder(void)
{
    if (host.run_dir >= 0)
        close(host.run_dir);
    host.run_dir = -1;
}

static void start_layer(int index, const char *name, const char *abi)
{
    char path[PATH_MAX + 64];

    snprintf(path, sizeof path, "%s/layer-%s%s.so", pm_rank.preload->folder, name, abi);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct pm_layer *layer = library ? dlsym(library, "popmeter_layer") : NULL;
    if (!layer) {
        pm_warn_for_job("the report will lack a part that does not load: %s", dlerror());
        return;
    }
    host.page = pm_rank.page;
    host.run_dir = pm_run_folder_open();
    if (layer->start(&host) == 0) {
        layers[index] = layer;
        pm_region_listeners |= layer->region != NULL;
    }
    close_folder();
}

void pm_layers_start(void)
{
    const char *profile = pm_rank.preload->setting("POPMETER_PROFILE");

    if (profile && pm_switch_is_on(profile, true))
        start_layer(PROFILE, "profile", "");
    if (*pm_rank.page->run.trace)
        start_layer(TRACE, "trace-", pm_rank.preload->abi);
    /* Both need to know the exact moments at which the rank is inside MPI. */
    pm_rank.followed = layers[TRACE] || layers[PROFILE];
}

void pm_layers_region(int index, bool begin)
{
    for (int i = 0; i < PM_LAYERS; i++)
        if (layers[i] && layers[i]->region)
            layers[i]->region(index, begin);
}

void pm_layers_stop(void)
{
    for (int i = 0; i < PM_LAYERS; i++) {
        if (!layers[i] || !layers[i]->stop)
            continue;
        host.run_dir = pm_run_folder_open();
        layers[i]->stop();
        close_folder();
    }
}

void pm_layers_forked(void)
{
    for (int i = 0; i < PM_LAYERS; i++) {
        if (layers[i] && layers[i]->forked)
            layers[i]->forked();
        layers[i] = NULL;
    }
}

bool pm_layer_is_on(int layer)
{
    return layers[layer] != NULL;
}

void pm_layer_finish(int layer, pm_reduce *reduce)
{
    host.run_dir = pm_run_folder_open();
    if (layers[layer]->finish)
        layers[layer]->finish(reduce);
    close_folder();
}
