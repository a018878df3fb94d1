/* Recognises the process's MPI and loads the monitor for it. */
#include "lib/preload/load.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/model/choice.h"
#include "lib/model/launcher.h"
#include "lib/pages/image.h"
#include "lib/pages/unmeasured.h"
#include "lib/preload/preload.h"
#include "lib/preload/route.h"
#include "lib/preload/scope.h"

static void note_unmeasured(const char *reason);

static struct pm_preload preload = {.setting = pm_setting,
                                    .job_stderr = pm_job_stderr,
                                    .keep_stderr = pm_keep_stderr,
                                    .warn = pm_warn_once,
                                    .unmeasured = note_unmeasured,
                                    .started = pm_monitor_started};
static pm_function wrappers[PM_CALLS][2];
static atomic_bool tried, loaded;
static atomic_bool decided; /* the one attempt is over, or none will be made */

/* Every rank would say the same, so all but the launcher's first keep quiet. */
static void note(const char *reason, bool warns)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;
    const char *job_dir = pm_setting("POPMETER_JOB_DIR");
    char text[1024];

    if (!popmeter_preload_enabled() || pm_launcher_rank(pm_launcher()) != 0 ||
        atomic_flag_test_and_set(&noted))
        return;
    snprintf(text, sizeof text, "no report, because %s", reason);
    if (warns)
        pm_warn_once(text);
    if (job_dir)
        pm_unmeasured_note(job_dir, reason);
}

static void note_unmeasured(const char *reason)
{
    note(reason, true);
}

static void give_up(const char *what, const char *detail, bool warns)
{
    char reason[1000];

    snprintf(reason, sizeof reason, "%s: %s", what, detail);
    note(reason, warns);
}

const char *pm_own_folder(void)
{
    static char folder[PATH_MAX + 16];
    char name[2 * PATH_MAX], path[PATH_MAX];
    Dl_info self;

    if (!dladdr(&preload, &self))
        return NULL;
    bool moved = self.dli_fname[0] != '/' && *pm_start_dir();
    snprintf(name, sizeof name, "%s%s%s", moved ? pm_start_dir() : "", moved ? "/" : "",
             self.dli_fname);
    if (!realpath(name, path))
        return NULL;
    snprintf(folder, sizeof folder, "%s/popmeter", dirname(path));
    return folder;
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

    if (!(preload.folder = pm_own_folder())) {
        give_up("the preload cannot find its own folder", "was it moved?", true);
        return false;
    }
    snprintf(path, sizeof path, "%s/monitor-%s.so", preload.folder, preload.abi);
    void *monitor = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    pm_attach *attach = monitor ? (pm_attach *)dlsym(monitor, "popmeter_monitor_attach") : NULL;
    if (!attach) {
        /* An image may be too old for it, which is no fault of the job's. */
        give_up("the monitor does not load", dlerror(), !pm_setting(PM_CONTAINER));
        return false;
    }
    preload.start_dir = pm_start_dir();
    preload.find_symbol = pm_next_dlsym();
    find_next_definitions();
    if (!attach(&preload, PM_BUILD, wrappers)) {
        give_up("this monitor does not fit the preload or the MPI library", path, true);
        return false;
    }
    return true;
}

/* Whether the run's measured ranks may end with an MPI reduction, which this one has to join. */
static bool may_be_awaited(void)
{
    const char *supervisor = pm_setting(PM_SUPERVISOR);

    return !supervisor || pm_supervisor_is(supervisor, PM_SUPERVISOR_STEP) ||
           pm_setting("POPMETER_TRACE");
}

static bool is_wanted(void)
{
    if (!tried && !popmeter_preload_enabled() && !may_be_awaited())
        decided = true;
    return !tried && !decided;
}

/* `init` is the library's PMPI_Init. If that MPI `is_starting`, an unknown ABI is told. */
static bool load_for(const void *init, bool is_starting)
{
    void *library = init ? pm_open_object(init) : NULL;
    const char *abi = library ? pm_mpi_abi(library) : NULL;
    bool first = abi && !atomic_exchange(&tried, true);
    Dl_info object;

    if (is_starting && library && !abi && dladdr(init, &object))
        give_up("popmeter does not know the ABI of this MPI", object.dli_fname, true);
    if (first) {
        preload.abi = abi;
        preload.passive = !popmeter_preload_enabled();
        preload.mpi_library = library;
        loaded = attach_monitor();
        decided = true;
    } else if (library) {
        dlclose(library);
    }
    dlerror();
    return first && loaded;
}

bool pm_load_monitor(const void *caller)
{
    bool for_all;

    if (!is_wanted())
        return false;
    /* A stub library may define MPI_Init while PMPI_Init comes from a real MPI. That MPI's monitor
     * is then loaded early, and pm_monitored keeps the stub's calls away from it. */
    return load_for(pm_find_definition("PMPI_Init", caller, &for_all), true);
}

bool pm_load_monitor_for(const void *definition, bool is_init)
{
    if (!is_wanted())
        return false;
    void *init = pm_own_definition("PMPI_Init", definition);
    void *global = dlsym(RTLD_NEXT, "PMPI_Init");

    dlerror();
    /* A program that has an MPI already may only be looking at another. */
    return (!global || global == init) && load_for(init, is_init);
}

/* A stub or an MPI of another ABI is never monitored, whatever else the process loads later. */
static bool may_be_monitored(const void *definition)
{
    void *init = pm_own_definition("PMPI_Init", definition);
    void *library = init ? pm_open_object(init) : NULL;
    bool known = library && pm_mpi_abi(library);

    if (library)
        dlclose(library);
    dlerror();
    return known;
}

bool pm_is_decided(const void *definition)
{
    return decided || !may_be_monitored(definition);
}

bool pm_is_measuring(void)
{
    return loaded && !preload.passive;
}

bool pm_uses_monitored_mpi(const void *address)
{
    void *init = loaded ? pm_own_definition("PMPI_Init", address) : NULL;

    return init && init == (void *)preload.next[PM_MPI_Init][1];
}

void *pm_monitored(int call, int pmpi, void *target)
{
    if (!loaded || target != (void *)preload.next[call][pmpi])
        return NULL;
    return wrappers[call][pmpi] ? (void *)wrappers[call][pmpi] : target;
}
