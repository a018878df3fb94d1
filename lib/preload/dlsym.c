/* Keeps dlsym from finding the preload's MPI and OpenMP names where it would otherwise find none.
 * Programs take them as a sign that the library is loaded. And where a program asks the MPI library
 * itself for a function, as through ctypes, gives it the monitor's wrapper. */
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

#include "lib/preload/object.h"
#include "lib/preload/preload.h"
#include "lib/preload/route.h"
#include "lib/preload/scope.h"

static void *find_nothing(void *handle, const char *name)
{
    (void)handle, (void)name;
    return NULL;
}

static void *find_in_library(void *handle, const char *name)
{
    void *found = pm_next_dlsym()(handle, name);
    int cause = errno;

    if (found && !pm_is_preload_code(found))
        found = pm_route_symbol(name, found);
    errno = cause;
    return found;
}

static bool must_fail(void *handle, const char *name, const void *caller)
{
    if (handle == RTLD_DEFAULT)
        return pm_only_preload_defines(name, PM_SCOPE_DEFAULT, caller);
    if (handle == RTLD_NEXT)
        return pm_only_preload_defines(name, PM_SCOPE_NEXT, caller);
    /* No library depends on the preload, so only the program's handle leads to it. */
    return pm_is_preload_code(pm_next_dlsym()(handle, name)) &&
           pm_only_preload_defines(name, PM_SCOPE_GLOBAL, caller);
}

/* Called by entries.S, which then jumps to the result: glibc takes the scope of RTLD_DEFAULT and
 * RTLD_NEXT from the return address. Sanitizers and malloc hooks come here before they are ready,
 * so for other names than ours nothing is called that they may replace. */
pm_dlsym_function *pm_route_dlsym(unsigned unused, const void *caller, void *handle,
                                  const char *name);
pm_dlsym_function *pm_route_dlsym(unsigned unused, const void *caller, void *handle,
                                  const char *name)
{
    (void)unused;
    if (!pm_is_wrapped_name(name) || pm_is_preload_code(caller))
        return pm_next_dlsym();

    int cause = errno;
    bool fails = must_fail(handle, name, caller);
    if (!fails && handle == RTLD_DEFAULT)
        pm_keep_definition(name, caller);
    errno = cause;
    if (fails)
        return find_nothing;
    return handle == RTLD_DEFAULT || handle == RTLD_NEXT ? pm_next_dlsym() : find_in_library;
}
