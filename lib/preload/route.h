/* Finds the function that a call would have reached without the preload. Any thread. */
#ifndef PM_ROUTE_H
#define PM_ROUTE_H

#include <link.h>
#include <stdbool.h>

/* The definition of `name` that the code at `caller` would be bound to, or NULL. `*for_all` says
 * that it came with the program, and so holds for every caller for good. Otherwise it was loaded
 * later, and another library may have brought its own. Slow. Clears dlerror(). */
void *pm_find_definition(const char *name, const void *caller, bool *for_all);

/* The definition in the object that holds `address` or in its dependencies, which stay loaded for
 * as long as it does. NULL for the executable. Clears dlerror(). */
void *pm_own_definition(const char *name, const void *address);

/* The loader never unloads a library in which an object from the program's start has looked up a
 * name with RTLD_DEFAULT. It finds the preload instead, so this does it in the loader's place. */
void pm_keep_definition(const char *name, const void *caller);
bool pm_is_kept(const void *definition);

/* A dlopen handle of the object that holds `address`, which keeps it loaded. NULL for the
 * executable. */
void *pm_open_object(const void *address);

/* The name and segments of an object, which the caller must know to stay loaded. Objects are
 * numbered in the order in which they were loaded, from 0 for the executable. */
bool pm_object_at(const void *address, struct dl_phdr_info *object);
bool pm_object_by_number(int number, struct dl_phdr_info *object);

/* How many objects were loaded at start-up. Only the first call counts them, so it should come
 * before any constructor can open more. */
void pm_count_startup_objects(void);
int pm_startup_objects(void);
bool pm_is_startup_code(const void *address);

/* A cache of definitions, each valid for one caller. `entry` is any number below 65,536 that stands
 * for the name: MPI's start at 0 and OpenMP's at PM_ROUTE_OPENMP. */
enum { PM_ROUTE_OPENMP = 32768 };

/* NULL if nothing is known. */
void *pm_route_recall(unsigned entry, const void *caller);

/* A `permanent` entry keeps the caller's object loaded, and is recalled without a lock. Any other
 * is forgotten when a library is unloaded or pm_route_invalidate() is called. False if the cache
 * has no room. */
bool pm_route_remember(unsigned entry, const void *caller, void *target, bool permanent);
void pm_route_invalidate(void);

#endif
