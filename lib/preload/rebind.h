/* Lets objects call a function directly that the loader had bound to the preload. Any thread. */
#ifndef PM_REBIND_H
#define PM_REBIND_H

#include <stdbool.h>

struct pm_binding {
    const char *name;
    const void *caller;     /* a return address */
    const void *definition; /* the caller's, from pm_find_definition */
    const void *target;     /* to be called from now on: the definition, or a wrapper around it */
    bool stays_loaded;      /* the definition is never unloaded */
};

/* Writes the target into the slots through which objects call the name. After a tail call the
 * caller is not the object whose slot was used, so this covers every object that is sure to have
 * the same definition. A slot keeps leading to the preload if it cannot be written, if the program
 * could see the change, or if the definition could be unloaded before the object. Slow. Clears
 * dlerror(). */
void pm_rebind(const struct pm_binding *binding);

#endif
