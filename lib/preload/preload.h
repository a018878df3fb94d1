/* What the preload and the monitor that it loads give each other. */
#ifndef PM_PRELOAD_H
#define PM_PRELOAD_H

#include <stdbool.h>

#include "lib/model/calls.h"
#include "lib/model/page.h"
#include "lib/preload/gap.h"

#define PM_EXPORT __attribute__((visibility("default")))

/* The monitor's thread-local variables live here, because a library that is loaded at start-up is
 * sure to get the kind of storage that needs no function call. */
#define PM_THREAD_LOCAL PM_EXPORT __thread __attribute__((tls_model("initial-exec")))
extern PM_THREAD_LOCAL struct pm_thread *popmeter_preload_thread;
extern PM_THREAD_LOCAL const struct pm_lane *popmeter_preload_lane; /* that thread's, or NULL */
/* Between the monitor and the entries of the Fortran bindings. */
extern PM_THREAD_LOCAL struct pm_note {
    const void
        *caller; /* of the binding that is about to call MPI, or NULL; trampoline.h sets it */
    struct pm_gap_readings gap;
} popmeter_preload_note;

typedef void (*pm_function)(void);

struct pm_preload {
    const char *abi;
    const char *folder;    /* lib/popmeter of this installation */
    const char *start_dir; /* against which relative paths in settings count; may be empty */
    void *mpi_library;     /* a dlopen handle */
    /* The rank is switched off. The monitor only keeps other nodes from waiting for it. */
    bool passive;
    pm_function next[PM_CALLS][2]; /* the definitions of MPI_X and PMPI_X after the preload's */

    /* A POPMETER variable, even if the program has removed it. NULL if it is unset or empty. */
    const char *(*setting)(const char *name);
    /* A descriptor of what was the process's stderr when it started, or -1 if none is left. */
    int (*job_stderr)(void);
    /* Holds a copy of that descriptor, in case the program closes its own, or lets go of it. */
    void (*keep_stderr)(bool keep);
    /* One line there, which cannot raise SIGPIPE. Only the first of a process is written. */
    void (*warn)(const char *text);
    /* Says why this run has no report, there and in the job's record. Only the launcher's first
     * rank does, and only once. `reason` continues "because". */
    void (*unmeasured)(const char *reason);
    /* dlsym, as it is without the preload. */
    void *(*find_symbol)(void *handle, const char *name);
    /* The monitor calls this once it measures, and with NULLs in the child of a fork. */
    void (*started)(struct pm_page *page, const void *api);
};

/* A monitor's one export. Fills in its wrappers, or returns false if it is of another build. */
typedef bool pm_attach(const struct pm_preload *preload, uint64_t build,
                       pm_function wrappers[PM_CALLS][2]);
#define PM_BUILD (PM_PAGE_MAGIC ^ sizeof(struct pm_page) << 20 ^ sizeof(struct pm_preload))

/* The rest is inside the preload only. */

/* The page while this process is measured, else NULL. */
extern struct pm_page *_Atomic pm_preload_page;

const char *pm_setting(const char *name);
const char *pm_start_dir(void);
int pm_job_stderr(void);
void pm_keep_stderr(bool keep);
void pm_warn_once(const char *text);
void pm_monitor_started(struct pm_page *page, const void *api);

/* Loads the monitor for the MPI that `caller` is about to initialize, if there is one for it and it
 * is wanted. Returns whether it was loaded by this call. */
bool pm_load_monitor(const void *caller);

/* The same for the MPI that a program has found `definition` in, through a handle of its own.
 * `is_init` says that this is a function which starts MPI. */
bool pm_load_monitor_for(const void *definition, bool is_init);

/* What dlsym gives such a program for a name whose definition it has found. */
void *pm_route_symbol(const char *name, void *definition);

/* What to call in place of `target`, the definition of MPI_X or PMPI_X: the monitor's wrapper, or
 * `target` itself for a query. NULL if `target` does not belong to the monitored MPI. */
void *pm_monitored(int call, int pmpi, void *target);

const char *pm_entry_name(unsigned index);

/* For libpopmeter.so. The table is NULL until MPI_Init has returned under a working monitor; a
 * callback runs at that moment. */
PM_EXPORT const void *popmeter_preload_api(void);
PM_EXPORT void popmeter_preload_on_start(void (*callback)(void));
PM_EXPORT int popmeter_preload_enabled(void);

#endif
