/* Turns the registers and the stack that the kernel copied at a sample into a call stack. It
 * touches only that copy and the tables of loaded modules, so a wrong guess cannot fault. One
 * thread at a time. It takes the loader's lock, so the process must not fork during a call. */
#ifndef PM_PROFILE_UNWIND_H
#define PM_PROFILE_UNWIND_H

#include "lib/profile/tree.h"

struct pm_sample {
    uintptr_t pc, sp, fp, link; /* `link` is 0 where calls push the return address */
    const char *stack;          /* a copy of the memory from `sp` upwards */
    size_t stack_size;
    int blocked; /* the samples that it stands for if the thread was asleep; else 0 */
};

/* `monitor` is any address in the monitor's code. */
void pm_unwind_start(struct pm_tree *tree, uintptr_t monitor);

/* Forgets what it has learnt if a module was unloaded. To be called before each batch. */
void pm_unwind_refresh(void);

/* Counts the sample in the tree. */
void pm_unwind_count(const struct pm_sample *sample);

#endif
