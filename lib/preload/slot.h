/* The words of a loaded object in which the loader has stored a symbol's address. */
#ifndef PM_SLOT_H
#define PM_SLOT_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* The relocations that fill them. Only calls read a slot of the PLT. One of the GOT serves calls
 * that were compiled with -fno-plt, and code that takes the address. */
#if defined(__x86_64__)
enum {
    PM_SLOT_IN_PLT = R_X86_64_JUMP_SLOT,
    PM_SLOT_IN_GOT = R_X86_64_GLOB_DAT,
    PM_SLOT_IN_DATA = R_X86_64_64,
};
#else
enum {
    PM_SLOT_IN_PLT = R_AARCH64_JUMP_SLOT,
    PM_SLOT_IN_GOT = R_AARCH64_GLOB_DAT,
    PM_SLOT_IN_DATA = R_AARCH64_ABS64,
};
#endif

/* Stores a value at once, or does nothing if the page cannot be made writable. Other threads may
 * read the slot meanwhile, but none may be relocating the object or writing to its slots. */
void pm_slot_write(const struct dl_phdr_info *info, void *slot, uintptr_t value);

/* Whether the object's code reads a slot of its GOT only to call the function, so that it cannot
 * notice another address there. False in doubt. Reads all of that code. */
bool pm_slot_is_only_called(const struct dl_phdr_info *info, const void *slot);

#endif
