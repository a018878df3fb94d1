/* A system that refuses to change the protection of pages. To be preloaded. */
#include <errno.h>
#include <sys/mman.h>

int mprotect(void *addr, size_t len, int prot)
{
    (void)addr, (void)len, (void)prot;
    errno = EACCES;
    return -1;
}
