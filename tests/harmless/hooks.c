/* Another preloaded library: it replaces malloc by way of RTLD_NEXT, and with -DDLSYM also dlsym,
 * where it answers one name itself. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "../../lib/glibc/versions.h"

void *malloc(size_t size)
{
    static void *(*next)(size_t);

    if (!next)
        next = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    return next(size);
}

#ifdef DLSYM
void *dlsym(void *handle, const char *name)
{
    void *(*glibc)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", PM_FIRST_GLIBC);

    return strcmp(name, "made_up") == 0 ? (void *)abs : glibc(handle, name);
}
#endif
