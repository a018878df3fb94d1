/* The code inside a job runs on an older glibc than it was built on, as in a container: the preload
 * on 2.17, and the rest on 2.28. local.mk says how. */
#ifndef PM_GLIBC_VERSIONS_H
#define PM_GLIBC_VERSIONS_H

/* The symbol version that dlsym has had in every release. */
#if defined(__x86_64__)
#define PM_FIRST_GLIBC "GLIBC_2.2.5"
#else
#define PM_FIRST_GLIBC "GLIBC_2.17"
#endif

#endif
