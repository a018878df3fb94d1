/* What the preload and the monitor that it loads give each other. */
#ifndef PM_PRELOAD_H
#define PM_PRELOAD_H

#include <stdbool.h>

#include "lib/model/calls.h"
#include "lib/model/page.h"

#define PM_EXPORT __attribute__((visibility("default")))

/* The monitor's thread-local variables live here, because a library that is loaded at start-up is
 * sure to get the kind of storage that needs no function call. */
#define PM_THREAD_LOCAL PM_EXPORT __thread __attribute__((tls_model("initial-exec")))
extern PM_THREAD_LOCAL struct pm_thread *popmeter_preload_thread;
extern PM_THREAD_LOCAL const struct pm_lane *popmeter_preload_lane; /* that thread's, or NULL */
extern PM_THREAD_LOCAL struct pm_note {
    const void *caller; /* of the Fortran binding that is about to call MPI, or NULL */
    /* This is the initializing thread, with nothing unusual to check for. A binding clears it. */
    bool ready;
} popmeter_preload_note;

typedef void (*pm_function)(void);

struct pm_preload {
    const char *abi;
    const char *folder;    /* lib/popmeter of this installation */
    const char *start_dir; /* against which relative paths in settings count; may be empty */
    void *mpi_library;     /* a dlopen handle */
    pm_function next[PM_CALLS][2]; /* the definitions of MPI_X and PMPI_X after the preload's */

    /* A POPMETER variable, even if the program has removed it. NULL if it is unset or empty. */
    const char *(*setting)(const char *name);
    /* One line on stderr, which cannot raise SIGPIPE. Only the first of a process is written. */
    void (*warn)(const char *text);
    /* The monitor calls this once it measures, and with NULLs in the child of a fork. */
    void (*started)(struct pm_page *page, const void *api);
};

/* The one export of a monitor. Fills in its wrappers, or returns false if it is of another build.
 */
typedef bool pm_attach(const struct pm_preload *preload, uint64_t build,
                       pm_function wrappers[PM_CALLS][2]);
#define PM_BUILD (PM_PAGE_MAGIC ^ sizeof(struct pm_page) << 20 ^ sizeof(struct pm_preload))

/* The rest is inside the preload only. */

/* The page while this process is measured, else NULL. */
extern struct pm_page *_Atomic pm_preload_page;

const char *pm_setting(const char *name);
const char *pm_start_dir(void);
void pm_warn_once(const char *text);
void pm_monitor_started(struct pm_page *page, const void *api);

/* Loads the monitor for the MPI that `caller` is about to initialize, if there is one for it and it
 * is wanted. Returns whether it was loaded by this call. */
bool pm_load_monitor(const void *caller);

/* What to call in place of `target`, the definition of MPI_X or PMPI_X: the monitor's wrapper, or
 * `target` itself for a query. NULL if `target` does not belong to the monitored MPI. */
void *pm_monitored(int call, int twin, void *target);

const char *pm_entry_name(unsigned index);

/* For libpopmeter.so. The table is NULL until MPI_Init has returned under a working monitor; a
 * callback runs at that moment. */
PM_EXPORT const void *popmeter_preload_api(void);
PM_EXPORT void popmeter_preload_on_start(void (*callback)(void));
PM_EXPORT int popmeter_preload_enabled(void);

#endif
