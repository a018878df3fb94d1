/* Binds the loader's functions to their first versions. glibc 2.34 gave them new ones, which would
 * keep the preload from starting in an older container. */
#ifndef PM_GLIBC_H
#define PM_GLIBC_H

#include <dlfcn.h>

#ifdef PM_OLD_GLIBC
#if defined(__x86_64__)
#define PM_FIRST_VERSION(name, version) __asm__(".symver " #name "," #name "@GLIBC_" version)
#else
#define PM_FIRST_VERSION(name, version) __asm__(".symver " #name "," #name "@GLIBC_2.17")
#endif
PM_FIRST_VERSION(dlopen, "2.2.5");
PM_FIRST_VERSION(dlclose, "2.2.5");
PM_FIRST_VERSION(dlsym, "2.2.5");
PM_FIRST_VERSION(dlerror, "2.2.5");
PM_FIRST_VERSION(dladdr, "2.2.5");
PM_FIRST_VERSION(dlinfo, "2.3.3");
#endif

#endif
