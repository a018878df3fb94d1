#include "lib/stack/nesting.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/model/hash.h"
#include "lib/stack/cfi.h"

/* A later call can match a cached one by chance, so a hit is checked again now and then. */
enum { HITS_PER_CHECK = 16384 };

struct walk {
    uintptr_t pc;
    uintptr_t bases[PM_BASE_FP + 1];
    uintptr_t own_frames_end; /* the stack below this is certain to be there */
    const pm_function *callees;
    bool passed_callee;

    /* Of the function at `pc`. */
    struct pm_rule rule;
    bool is_ours;
};

static int describe(struct dl_phdr_info *module, size_t size, void *data)
{
    struct walk *walk = data;

    (void)size;
    if (!pm_module_contains(module, walk->pc))
        return 0;
    pm_cfi_find(module, walk->pc, &walk->rule);
    walk->is_ours = pm_module_contains(module, (uintptr_t)describe);
    walk->passed_callee |= pm_module_contains(module, (uintptr_t)walk->callees[0]) ||
                           pm_module_contains(module, (uintptr_t)walk->callees[1]);
    return 1;
}

/* Leaves `value` alone if the location is "same". The program's frames are read through the kernel,
 * because at the top of a coroutine's stack the tables can lead anywhere. */
static bool fetch(const struct walk *walk, struct pm_location location, uintptr_t *value)
{
    if (location.base < PM_BASE_CFA)
        return location.base == PM_BASE_SAME;
    uintptr_t address = walk->bases[location.base] + location.offset;

    if (!location.stored)
        *value = address;
    else if (address >= walk->bases[PM_BASE_SP] && address < walk->own_frames_end)
        *value = *(const uintptr_t *)address;
    else
        return process_vm_readv(getpid(), &(struct iovec){value, sizeof *value}, 1,
                                &(struct iovec){(void *)address, sizeof *value}, 1,
                                0) == sizeof *value;
    return true;
}

static bool reaches(struct walk *walk, uintptr_t caller, uintptr_t outer)
{
    uintptr_t *sp = &walk->bases[PM_BASE_SP], *cfa = &walk->bases[PM_BASE_CFA];

    for (; *sp < outer; *sp = *cfa) {
        walk->pc = pm_call_address(caller);
        walk->rule = (struct pm_rule){.cfa.base = PM_BASE_UNKNOWN};
        walk->is_ours = false;
        dl_iterate_phdr(describe, walk);
        if (walk->rule.return_address.base == PM_BASE_NONE)
            return false;
        if (!fetch(walk, walk->rule.cfa, cfa) || *cfa <= *sp)
            return walk->passed_callee;
        if (walk->is_ours && *cfa >= outer)
            return true;
        caller = 0;
        if (!fetch(walk, walk->rule.return_address, &caller) ||
            !fetch(walk, walk->rule.fp, &walk->bases[PM_BASE_FP]))
            return walk->passed_callee;
    }
    return false;
}

/* Asking for its frame address gives this function a frame pointer, which on both processors points
 * at the caller's. */
__attribute__((noinline)) static bool is_caller(uintptr_t outer, uintptr_t frame,
                                                const pm_function callees[2])
{
    struct walk walk = {.own_frames_end = frame, .callees = callees};
    int cause = errno;

    walk.bases[PM_BASE_SP] = (uintptr_t)__builtin_dwarf_cfa();
    walk.bases[PM_BASE_FP] = *(const uintptr_t *)__builtin_frame_address(0);
    bool found = reaches(&walk, (uintptr_t)__builtin_return_address(0), outer);
    errno = cause;
    return found;
}

bool pm_is_nested(struct pm_nesting *cache, uint64_t site, uintptr_t frame, uintptr_t outer,
                  const pm_function callees[2])
{
    if (frame >= outer)
        return false;
    uint64_t hash = (site * PM_GOLDEN + (outer - frame)) * PM_GOLDEN;
    uint64_t *set = cache->hashes[hash >> (64 - PM_NESTING_SET_BITS)];

    for (int way = 0; way < PM_NESTING_WAYS; way++) {
        if (set[way] != hash)
            continue;
        if (++cache->hits % HITS_PER_CHECK || is_caller(outer, frame, callees))
            return true;
        set[way] = 0;
        return false;
    }
    if (!is_caller(outer, frame, callees))
        return false;
    set[cache->insertions++ % PM_NESTING_WAYS] = hash;
    return true;
}
