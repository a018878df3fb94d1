/* Finds the function that a call would have reached without the preload. Any thread. */
#ifndef PM_ROUTE_H
#define PM_ROUTE_H

#include <stdbool.h>

/* The definition of `name` that the code at `caller` would be bound to, or NULL. `*for_all` says
 * that it came with the program, and so holds for every caller for good. Otherwise it was loaded
 * later, and another library may have brought its own. Slow. Clears dlerror(). */
void *pm_find_definition(const char *name, const void *caller, bool *for_all);

/* A dlopen handle of the object that holds `address`, which keeps it loaded. NULL for the
 * executable. */
void *pm_open_object(const void *address);

/* A cache of answers that hold for one caller. `entry` is any number below 65,536 that stands for
 * the name: MPI's start at 0 and OpenMP's at PM_ROUTE_OPENMP. */
enum { PM_ROUTE_OPENMP = 32768 };

/* NULL if nothing is known. */
void *pm_route_recall(unsigned entry, const void *caller);

/* A `settled` answer keeps the caller's object loaded, and is recalled without a lock. Any other is
 * forgotten when a library is unloaded or pm_route_forget() is called. */
void pm_route_remember(unsigned entry, const void *caller, void *target, bool settled);
void pm_route_forget(void);

#endif
