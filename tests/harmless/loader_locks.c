/* Counts the calls of dl_iterate_phdr, each of which takes the loader's lock. To be preloaded. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>

_Atomic int loader_locks;

int dl_iterate_phdr(int (*callback)(struct dl_phdr_info *, size_t, void *), void *data)
{
    static __typeof__(dl_iterate_phdr) *_Atomic real;

    if (!real)
        real = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    loader_locks++;
    return real(callback, data);
}
