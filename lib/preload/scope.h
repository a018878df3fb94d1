/* Whether a symbol lookup would succeed without the preload. The scopes are those of dlopen(3) and
 * dlsym(3). Any thread, also from a constructor. */
#ifndef PM_SCOPE_H
#define PM_SCOPE_H

#include <stdbool.h>

enum pm_scope {
    PM_SCOPE_GLOBAL,  /* the handle of dlopen(NULL) */
    PM_SCOPE_DEFAULT, /* RTLD_DEFAULT, and the references of the caller's object */
    PM_SCOPE_NEXT,    /* RTLD_NEXT */
};

/* Whether the name is of the kinds that the preload exports in place of MPI's or OpenMP's. It calls
 * nothing. ompt_start_tool is not among them, since it is meant to be found. */
static inline bool pm_is_wrapped_name(const char *name)
{
    static const char prefixes[][8] = {"MPI", "PMPI", "mpi", "GOMP_"};

    for (unsigned i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        for (int n = 0; prefixes[i][n] == name[n]; n++)
            if (!prefixes[i][n + 1])
                return true;
    return false;
}

/* The dlsym that follows the preload's. */
typedef void *pm_dlsym_function(void *handle, const char *name);
pm_dlsym_function *pm_next_dlsym(void);

/* Whether a lookup by the code at `caller` finds the preload's definition and would otherwise find
 * none. dlerror() then reports the name as undefined. */
bool pm_only_preload_defines(const char *name, enum pm_scope scope, const void *caller);

#endif
