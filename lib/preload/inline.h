/* Macros for code that runs on every call, where each instruction counts. */
#ifndef PM_INLINE_H
#define PM_INLINE_H

#include <stdatomic.h>
#include <stdint.h>

#define PM_INLINE static inline __attribute__((always_inline))
#define PM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Declares a variable of the same library, which is then reached without the loader's table. */
#define PM_EXTERN extern __attribute__((visibility("hidden")))

#define PM_LOAD(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define PM_STORE(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_release)

/* Reads a 64-bit atomic that only this thread writes. A plain load can be folded into its use. */
typedef uint64_t __attribute__((may_alias)) pm_word;
#define PM_LOAD_OWN(atomic) (*(const pm_word *)&(atomic))

/* Makes the compiler keep a value in a register, instead of computing it again at each use. */
#define PM_IN_REGISTER(variable)                                                                   \
    ({                                                                                             \
        __asm__("" : "+r"(variable));                                                              \
        variable;                                                                                  \
    })

#endif
