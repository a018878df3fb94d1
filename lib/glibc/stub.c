/* Stands for libdl or libpthread while linking, and is not installed. It has the functions that we
 * use of those that glibc 2.32 and 2.34 moved into libc under new symbol versions. */
#define NAME(name)                                                                                 \
    void name(void)                                                                                \
    {                                                                                              \
    }

#ifdef LIBDL
NAME(dladdr)
NAME(dlclose)
NAME(dlerror)
NAME(dlinfo)
NAME(dlopen)
NAME(dlsym)
NAME(dlvsym)
#else
NAME(pthread_condattr_setclock)
NAME(pthread_create)
NAME(pthread_getcpuclockid)
NAME(pthread_join)
NAME(pthread_key_create)
NAME(pthread_mutex_timedlock)
NAME(pthread_once)
NAME(pthread_setspecific)
NAME(pthread_sigmask)
#endif
