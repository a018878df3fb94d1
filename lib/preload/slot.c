#include "lib/preload/slot.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/preload/object.h"

/* The loader has made the pages of PT_GNU_RELRO read-only, but for a last one that it does not
 * fill. */
void pm_slot_write(const struct dl_phdr_info *info, void *slot, uintptr_t value)
{
    const ElfW(Phdr) *segment = pm_segment_at(info, PT_LOAD, slot);
    const ElfW(Phdr) *relro = pm_segment_at(info, PT_GNU_RELRO, slot);
    uintptr_t page_size = getpagesize(), page = (uintptr_t)slot & -page_size;
    bool locked = relro && page + page_size <= info->dlpi_addr + relro->p_vaddr + relro->p_memsz;

    if (!segment || !(segment->p_flags & PF_W) || (uintptr_t)slot % sizeof value ||
        (locked && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) < 0))
        return;
    __atomic_store_n((uintptr_t *)slot, value, __ATOMIC_RELEASE);
    if (locked)
        mprotect((void *)page, page_size, PROT_READ);
}

#if defined(__x86_64__)

/* More code than this would take over 10 ms to read, for each function. */
enum { MOST_CODE = 8 << 20 };

struct uses {
    unsigned calls, others;
};

/* Instructions cannot be told from data without decoding them, so any four bytes that would name
 * the slot count as a use. Chance can only add to the uses that are not calls. */
static void count_uses(const uint8_t *code, size_t size, uintptr_t slot, uintptr_t got,
                       struct uses *uses)
{
    enum { INDIRECT = 0xff, CALL = 0x15, JUMP = 0x25, MOVABS = 0xb8, LONGEST_IMMEDIATE = 4 };

    for (size_t i = 2; i + sizeof(int32_t) <= size; i++) {
        int32_t offset;

        memcpy(&offset, code + i, sizeof offset);
        /* An offset counts from the instruction's end, and an immediate may lie in between. */
        uintptr_t gap = slot - (uintptr_t)(code + i + sizeof offset) - (uintptr_t)offset;

        if (gap <= LONGEST_IMMEDIATE) {
            if (!gap && code[i - 2] == INDIRECT && (code[i - 1] == CALL || code[i - 1] == JUMP))
                uses->calls++;
            else
                uses->others++;
        } else if (offset == (int32_t)(slot - got) && (code[i - 1] & ~7) == MOVABS) {
            uses->others++; /* the large code model counts from the start of the GOT */
        }
    }
}

bool pm_slot_is_only_called(const struct dl_phdr_info *info, const void *slot)
{
    struct pm_object object = pm_object_of(info);
    uintptr_t got = (uintptr_t)pm_object_table(&object, DT_PLTGOT);
    struct uses uses = {0, 0};

    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (!(segment->p_flags & PF_R) || segment->p_filesz > MOST_CODE)
            return false;
        count_uses((const uint8_t *)(info->dlpi_addr + segment->p_vaddr), segment->p_filesz,
                   (uintptr_t)slot, got, &uses);
    }
    return uses.calls && !uses.others;
}

#else

/* AArch64 loads the address into a register for either purpose. */
bool pm_slot_is_only_called(const struct dl_phdr_info *info, const void *slot)
{
    (void)info, (void)slot;
    return false;
}

#endif
