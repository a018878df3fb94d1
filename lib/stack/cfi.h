/* Reads from a loaded module's .eh_frame how to get from a function to its caller. Compilers write
 * that table for exceptions, with or without frame pointers, and `strip` keeps it. */
#ifndef PM_CFI_H
#define PM_CFI_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

enum pm_base {
    PM_BASE_SAME,    /* the register was not changed */
    PM_BASE_NONE,    /* of a return address: there is no caller */
    PM_BASE_UNKNOWN, /* the table says more than is understood here */
    PM_BASE_CFA,     /* the caller's stack pointer */
    PM_BASE_SP,
    PM_BASE_FP,
};

/* A value is base + offset, or is stored at that address. */
struct pm_location {
    int32_t offset;
    uint8_t base;
    bool stored;
};

struct pm_rule {
    struct pm_location cfa, fp, return_address;
};

bool pm_module_contains(const struct dl_phdr_info *module, uintptr_t address);

/* An address inside the call instruction that a saved return address follows. */
static inline uintptr_t pm_call_address(uintptr_t return_address)
{
#ifdef __aarch64__
    return_address &= (UINT64_C(1) << 48) - 1; /* pointer authentication */
#endif
    return return_address - 1;
}

/* Fills in the rule for `pc`, and returns where its function starts. Returns 0, without a rule, if
 * the table does not cover it. The module must stay loaded during the call. */
uintptr_t pm_cfi_find(const struct dl_phdr_info *module, uintptr_t pc, struct pm_rule *rule);

#endif
