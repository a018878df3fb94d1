/* Recognises the process's MPI and loads the monitor for it. */
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/model/choice.h"
#include "lib/model/glibc.h"
#include "lib/preload/preload.h"
#include "lib/preload/route.h"

static struct pm_preload preload = {
    .setting = pm_setting, .warn = pm_warn_once, .started = pm_monitor_started};
static pm_function wrappers[PM_CALLS][2];
static atomic_bool tried, loaded;

/* Every rank would say the same, so all but the launcher's first keep quiet. */
static void warn_for_job(const char *what, const char *why)
{
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"};
    char text[1024];

    for (size_t i = 0; i < sizeof ranks / sizeof *ranks; i++) {
        const char *rank = getenv(ranks[i]);
        if (rank && strcmp(rank, "0") != 0)
            return;
    }
    snprintf(text, sizeof text, "no report, because %s: %s", what, why);
    pm_warn_once(text);
}

static bool find_folder(void)
{
    static char folder[PATH_MAX + 16];
    char name[2 * PATH_MAX], path[PATH_MAX];
    Dl_info self;

    if (!dladdr(&preload, &self))
        return false;
    bool moved = self.dli_fname[0] != '/' && *pm_start_dir();
    snprintf(name, sizeof name, "%s%s%s", moved ? pm_start_dir() : "", moved ? "/" : "",
             self.dli_fname);
    if (!realpath(name, path))
        return false;
    snprintf(folder, sizeof folder, "%s/popmeter", dirname(path));
    preload.folder = folder;
    return true;
}

static void find_next_definitions(void)
{
    for (unsigned i = 0; i < 2 * PM_CALLS; i++) {
        void *own = dlsym(preload.mpi_library, pm_entry_name(i));
        void *global = own ? dlsym(RTLD_NEXT, pm_entry_name(i)) : NULL;
        preload.next[i / 2][i % 2] = (pm_function)(global ? global : own);
    }
}

static bool attach_monitor(void)
{
    char path[PATH_MAX + 64];

    if (!find_folder()) {
        warn_for_job("the preload cannot find its own folder", "was it moved?");
        return false;
    }
    snprintf(path, sizeof path, "%s/monitor-%s.so", preload.folder, preload.abi);
    void *monitor = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    pm_attach *attach = monitor ? (pm_attach *)dlsym(monitor, "popmeter_monitor_attach") : NULL;
    if (!attach) {
        warn_for_job("the monitor does not load", dlerror());
        return false;
    }
    preload.start_dir = pm_start_dir();
    find_next_definitions();
    if (!attach(&preload, PM_BUILD, wrappers)) {
        warn_for_job("this monitor does not fit the preload or the MPI library", path);
        return false;
    }
    return true;
}

bool pm_load_monitor(const void *caller)
{
    bool for_all;

    if (tried || !popmeter_preload_enabled())
        return false;
    /* A stand-in may have MPI_Init while the only PMPI_Init belongs to another library's MPI. That
     * MPI's monitor then loads early, and is never given the stand-in's calls. */
    void *init = pm_find_definition("PMPI_Init", caller, &for_all);
    void *library = init ? pm_open_object(init) : NULL;
    const char *abi = library ? pm_mpi_abi(library) : NULL;
    bool first = abi && !atomic_exchange(&tried, true);

    if (first) {
        preload.abi = abi;
        preload.mpi_library = library;
        loaded = attach_monitor();
    } else if (library) {
        dlclose(library);
    }
    dlerror();
    return first && loaded;
}

void *pm_monitored(int call, int twin, void *target)
{
    if (!loaded || target != (void *)preload.next[call][twin])
        return NULL;
    return wrappers[call][twin] ? (void *)wrappers[call][twin] : target;
}
