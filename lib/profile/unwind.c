#include "lib/profile/unwind.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/model/hash.h"
#include "lib/pages/image.h"
#include "lib/stack/cfi.h"

enum owner { PROGRAM, MONITOR, MPI_LIBRARY };

/* What is known about one code address. */
struct place {
    uintptr_t pc;
    struct pm_frame frame;
    struct pm_rule rule;
    uint8_t owner;
};

enum {
    PLACES_BITS = 13,
    MODULES = 64,
    WINDOW_BYTES = 1024,
    THREAD_START_FRAMES = 1, /* the C library's, below the function that a thread was given */
};

static struct {
    struct pm_tree *tree;
    uintptr_t monitor;
    unsigned long long unloads;
    unsigned modules_seen;
    struct module {
        const void *headers;
        uint16_t path;
        uint8_t owner;
    } modules[MODULES];
    struct place places[1 << PLACES_BITS];
} known;

void pm_unwind_start(struct pm_tree *tree, uintptr_t monitor)
{
    known.tree = tree;
    known.monitor = monitor;
}

static int check_unloads(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (info->dlpi_subs != known.unloads) {
        known.unloads = info->dlpi_subs;
        memset(known.modules, 0, sizeof known.modules);
        memset(known.places, 0, sizeof known.places);
    }
    return 1;
}

void pm_unwind_refresh(void)
{
    dl_iterate_phdr(check_unloads, NULL);
}

static enum owner owner_of(const struct dl_phdr_info *info)
{
    static const char *const mpi[] = {
        "libmpi.", "libmpi_", "libmpich", "libmpifort", "libopen-pal", "libopen-rte", "libpmi",
        "mca_",    "libucp.", "libuct",   "libucs.",    "libfabric.",  "libpsm"};

    if (pm_module_contains(info, known.monitor))
        return MONITOR;
    for (size_t i = 0; i < sizeof mpi / sizeof *mpi; i++)
        if (strncmp(basename(info->dlpi_name), mpi[i], strlen(mpi[i])) == 0)
            return MPI_LIBRARY;
    return PROGRAM;
}

static const struct module *module_of(const struct dl_phdr_info *info)
{
    const char *name = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";
    struct module *module;
    char path[PATH_MAX];

    for (module = known.modules; module < known.modules + MODULES; module++)
        if (module->headers == info->dlpi_phdr)
            return module;
    bool is_indirect = !*info->dlpi_name || (*name != '/' && strchr(name, '/'));
    if (!is_indirect || !realpath(name, path))
        snprintf(path, sizeof path, "%s", name);
    pm_mark_if_in_image(path, sizeof path);
    module = &known.modules[known.modules_seen++ % MODULES];
    *module = (struct module){info->dlpi_phdr, pm_tree_module(known.tree, path), owner_of(info)};
    return module;
}

/* While this runs, the loader unloads nothing. */
static int describe(struct dl_phdr_info *info, size_t size, void *data)
{
    struct place *place = data;

    (void)size;
    if (!pm_module_contains(info, place->pc))
        return 0;
    uintptr_t start = pm_cfi_find(info, place->pc, &place->rule);
    const struct module *module = module_of(info);
    place->owner = module->owner;
    place->frame = (struct pm_frame){.offset = place->pc - info->dlpi_addr,
                                     .function = start ? start - info->dlpi_addr : 0,
                                     .module = module->path};
    return 1;
}

static const struct place *place_of(uintptr_t pc)
{
    struct place *place = &known.places[pm_hash_index(pc, 1 << PLACES_BITS)];

    if (place->pc != pc || !pc) {
        *place = (struct place){.pc = pc, .rule.cfa.base = PM_BASE_UNKNOWN};
        dl_iterate_phdr(describe, place);
    }
    return place;
}

struct stack {
    const struct pm_sample *sample;
    int depth;
    int copied_depth; /* of the frames that follow from the sample alone; 0 while all do */
    uintptr_t window_start;
    ssize_t window_size;
    char window[WINDOW_BYTES];
    struct pm_frame frames[PM_PROFILE_DEPTH];
    uint8_t owners[PM_PROFILE_DEPTH];
};

/* Reads through the kernel, since the memory may have been unmapped. */
static ssize_t read_live(uintptr_t address, void *to, size_t size)
{
    return process_vm_readv(getpid(), &(struct iovec){to, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0);
}

static bool read_word(uintptr_t at, const char *bytes, ssize_t size, uintptr_t *value)
{
    if (size < (ssize_t)sizeof *value || at > size - sizeof *value)
        return false;
    memcpy(value, bytes + at, sizeof *value);
    return true;
}

/* Large local arrays push the outer frames out of the copy. Those frames change slowly, so the
 * thread's live stack is read instead, and is dropped if it does not unwind properly. */
static bool read_stack(struct stack *stack, uintptr_t address, uintptr_t *value)
{
    const struct pm_sample *sample = stack->sample;

    if (address < sample->sp)
        return false;
    if (read_word(address - sample->sp, sample->stack, sample->stack_size, value) ||
        read_word(address - stack->window_start, stack->window, stack->window_size, value))
        return true;
    stack->copied_depth = stack->copied_depth ? stack->copied_depth : stack->depth;
    stack->window_start = address & -(uintptr_t)WINDOW_BYTES;
    stack->window_size = read_live(stack->window_start, stack->window, WINDOW_BYTES);
    return read_word(address - stack->window_start, stack->window, stack->window_size, value);
}

/* Leaves `value` alone if the location is "same". */
static bool fetch(struct stack *stack, const uintptr_t bases[], struct pm_location location,
                  uintptr_t *value)
{
    if (location.base < PM_BASE_CFA)
        return location.base == PM_BASE_SAME;
    if (location.stored)
        return read_stack(stack, bases[location.base] + location.offset, value);
    *value = bases[location.base] + location.offset;
    return true;
}

/* Whether the instruction before `address` is a direct call of the function at `callee`. */
static bool returns_from(uintptr_t address, const struct place *callee)
{
    uintptr_t start = callee->pc - callee->frame.offset + callee->frame.function;
#ifdef __aarch64__
    uint32_t call;

    return read_live(address - 4, &call, 4) == 4 &&
           call == (0x94000000 | ((start - (address - 4)) / 4 & 0x03ffffff));
#else
    struct __attribute__((packed)) {
        uint8_t operation;
        int32_t distance;
    } call;

    return read_live(address - sizeof call, &call, sizeof call) == sizeof call &&
           call.operation == 0xe8 && address + call.distance == start;
#endif
}

/* Returns whether the outermost frame was reached. Leaves room for one more frame. */
static bool walk(struct stack *stack)
{
    const struct pm_sample *sample = stack->sample;
    uintptr_t bases[] = {[PM_BASE_SP] = sample->sp, [PM_BASE_FP] = sample->fp};
    uintptr_t pc = sample->pc, caller = sample->link;

    for (; stack->depth < PM_PROFILE_DEPTH - 1; caller = 0) {
        const struct place *place = place_of(pc);
        const struct pm_rule *rule = &place->rule;

        if (rule->return_address.base == PM_BASE_NONE && stack->depth > 0)
            return true; /* _start and clone tell nothing */
        stack->owners[stack->depth] = place->owner;
        stack->frames[stack->depth++] = place->frame;
        if (!fetch(stack, bases, rule->cfa, &bases[PM_BASE_CFA]) ||
            !fetch(stack, bases, rule->return_address, &caller) || !caller)
            break;
        /* If this fails, an epilogue has restored it already. */
        (void)fetch(stack, bases, rule->fp, &bases[PM_BASE_FP]);
        bases[PM_BASE_SP] = bases[PM_BASE_CFA];
        pc = pm_call_address(caller);
        if (stack->depth == stack->copied_depth && !returns_from(pc + 1, place))
            break;
    }
    stack->depth = stack->copied_depth ? stack->copied_depth : stack->depth;
    return false;
}

/* The outermost frame of an MPI call or of a thread of MPI's own, or -1. Calls such as MPI_Wtime,
 * which pass the monitor by, are the program's time here as they are in the metrics. */
static int mpi_entry(const struct stack *stack, bool whole)
{
    int outermost = -1;
    bool counted = !whole;

    for (int i = 0; i < stack->depth; i++) {
        if (stack->owners[i] != PROGRAM)
            outermost = i;
        counted |= stack->owners[i] == MONITOR;
    }
    return counted || outermost >= stack->depth - 1 - THREAD_START_FRAMES ? outermost : -1;
}

static void count_blocked(struct stack *stack)
{
    for (int i = 0; i < stack->depth; i++)
        stack->frames[i].flags = PM_FRAME_BLOCKED;
    for (int i = 0; i < stack->sample->blocked; i++)
        pm_tree_count(known.tree, stack->frames, stack->depth);
}

void pm_unwind_count(const struct pm_sample *sample)
{
    struct stack stack = {.sample = sample};
    bool whole = walk(&stack);
    int entry = mpi_entry(&stack, whole);
    int first = entry < PM_PROFILE_MPI_DEPTH ? 0 : entry + 1 - PM_PROFILE_MPI_DEPTH;

    if (sample->blocked) {
        if (entry < 0)
            count_blocked(&stack);
        return;
    }
    for (int i = first; i <= entry; i++) {
        struct pm_frame *frame = &stack.frames[i];

        frame->offset = frame->function ? frame->function : frame->offset;
        frame->flags = PM_FRAME_MPI | PM_FRAME_COARSE;
    }
    if (!whole) {
        stack.frames[stack.depth++] = (struct pm_frame){.flags = PM_FRAME_CALLERS};
        known.tree->profile->truncated++;
    }
    pm_tree_count(known.tree, stack.frames + first, stack.depth - first);
}
