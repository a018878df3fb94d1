#include "lib/openmp/entries.h"
#include "lib/preload/trampoline.h"

pm_resolver resolve, pm_gomp_route

.macro export name
    .set .L\name, .Lexports
    pm_entry \name, pm_gomp_targets, .L\name, resolve
    .set .Lexports, .Lexports + 1
.endm

.set .Lexports, 0
#define PM_EXPORT_ENTRY(name, wrapper) export name;
PM_GOMP_ENTRIES(PM_EXPORT_ENTRY)

    .globl pm_gomp_thunks
    .hidden pm_gomp_thunks
pm_begin pm_gomp_thunks
    .set .Lthunk, 0
    .rept 1 << PM_GOMP_THUNK_BITS
#if defined(__x86_64__)
    mov $.Lthunk, %esi
    jmp pm_gomp_run
#else
    mov w1, .Lthunk
    b pm_gomp_run
#endif
    .balign PM_GOMP_THUNK_BYTES
    .set .Lthunk, .Lthunk + 1
    .endr
pm_end pm_gomp_thunks
