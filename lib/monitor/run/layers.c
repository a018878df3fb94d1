#include "lib/monitor/run/layers.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "lib/monitor/count/timing.h"
#include "lib/monitor/world.h"

static const struct pm_lane *own_lane(void)
{
    return popmeter_preload_lane;
}

static unsigned slot_of(uint64_t key)
{
    return pm_slot(key);
}

static int world_group(void *group)
{
    return pm_world_group(group);
}

static void close_folder(struct pm_layer_host *host)
{
    if (host->run_dir >= 0)
        close(host->run_dir);
    host->run_dir = -1;
}

static void start_layer(struct pm_layers *layers, int index, const char *name, const char *abi)
{
    char path[PATH_MAX + 64];

    snprintf(path, sizeof path, "%s/layer-%s%s.so", pm_rank.preload->folder, name, abi);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct pm_layer *layer = library ? dlsym(library, "popmeter_layer") : NULL;
    if (!layer) {
        const char *reason = dlerror();
        pm_warn_for_job("the report will lack a part that does not load: %s", reason);
        return;
    }
    layers->host.run_dir = pm_run_folder_open(layers->folder, false);
    if (layer->start(&layers->host) == 0) {
        layers->active[index] = layer;
        layers->want_regions |= layer->region != NULL;
        pm_rank.time_every_poll |= layer->times_every_poll;
    }
    close_folder(&layers->host);
}

void pm_layers_start(struct pm_layers *layers, struct pm_run_folder *folder)
{
    const char *profile = pm_rank.preload->setting("POPMETER_PROFILE");

    layers->folder = folder;
    layers->host = (struct pm_layer_host){.page = folder->page,
                                          .next = pm_next,
                                          .mpi_symbol = pm_mpi_symbol,
                                          .world_group = world_group,
                                          .has_comm_world = pm_mpi.world != pm_mpi.comm_null,
                                          .concurrent = pm_rank.concurrent,
                                          .lane = own_lane,
                                          .slot = slot_of,
                                          .warn = pm_warn};
    if (profile && pm_switch_is_on(profile, true))
        start_layer(layers, PM_LAYER_PROFILE, "profile", "");
    if (*folder->page->run.trace)
        start_layer(layers, PM_LAYER_TRACE, "trace-", pm_rank.preload->abi);
}

void pm_layers_region(const struct pm_layers *layers, int index, bool begin)
{
    for (int i = 0; i < PM_LAYERS; i++)
        if (layers->active[i] && layers->active[i]->region)
            layers->active[i]->region(index, begin);
}

void pm_layers_stop(struct pm_layers *layers)
{
    for (int i = 0; i < PM_LAYERS; i++) {
        if (!layers->active[i] || !layers->active[i]->stop)
            continue;
        layers->host.run_dir = pm_run_folder_open(layers->folder, false);
        layers->active[i]->stop();
        close_folder(&layers->host);
    }
}

void pm_layers_forked(struct pm_layers *layers)
{
    for (int i = 0; i < PM_LAYERS; i++) {
        if (layers->active[i] && layers->active[i]->forked)
            layers->active[i]->forked();
        layers->active[i] = NULL;
    }
}

void pm_layer_finish(struct pm_layers *layers, int layer, pm_reduce *reduce)
{
    layers->host.run_dir = pm_run_folder_open(layers->folder, false);
    if (layers->active[layer]->finish)
        layers->active[layer]->finish(reduce);
    close_folder(&layers->host);
}
