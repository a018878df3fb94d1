/* Finds the copy of GCC's runtime that a piece of code would have reached without the preload. A
 * process can hold several, as Python packages each bring their own. Any thread. */
#ifndef PM_OPENMP_RUNTIME_H
#define PM_OPENMP_RUNTIME_H

#include <stdbool.h>

#include "lib/openmp/entries.h"

struct pm_runtime {
    void *_Atomic functions[PM_GOMP_FUNCTIONS]; /* NULL where it lacks one */
    _Atomic bool for_all;                       /* it came with the program and serves all code */
    _Atomic bool has_ompt;                      /* it is LLVM's, which offers GCC's names too */
};

/* NULL if there is none, or past 64 of them. Once an object has started a parallel region, its
 * threads get their answer without the loader's lock, which a library's constructor would hold. */
const struct pm_runtime *pm_runtime_of(const void *code);

/* One function of the runtime of `code`, whatever their number. NULL if there is none. */
void *pm_runtime_function(const struct pm_runtime *runtime, enum pm_gomp_entry entry,
                          const void *code);

#endif
