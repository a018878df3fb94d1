/* The formats are those of DWARF 5, section 6.4, and of the Linux Standard Base, "Exception
 * Frames". Only the registers that lead to a caller are followed. */
#include "lib/stack/cfi.h"

#include <string.h>

#ifdef __aarch64__
enum { DWARF_FP = 29, DWARF_SP = 31 };
#else
enum { DWARF_FP = 6, DWARF_SP = 7 };
#endif

enum { PE_ULEB = 1, PE_U2, PE_U4, PE_SLEB = 9, PE_S2, PE_S4, PE_PCREL = 0x10, PE_DATAREL = 0x30 };
enum { OP_DEREF = 0x06, OP_BREG0 = 0x70, OP_BREG31 = 0x8f };
enum { REMEMBERED_MAX = 8 };

/* clang-format off */
enum instruction {
    NOP, SET_LOC, ADVANCE1, ADVANCE2, ADVANCE4, OFFSET_EXTENDED, RESTORE_EXTENDED, UNDEFINED,
    SAME_VALUE, REGISTER, REMEMBER_STATE, RESTORE_STATE, DEF_CFA, DEF_CFA_REGISTER, DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION, EXPRESSION, OFFSET_EXTENDED_SF, DEF_CFA_SF, DEF_CFA_OFFSET_SF,
    NEGATE_RA_STATE = 0x2d, ARGS_SIZE, ADVANCE = 0x40, OFFSET = 0x80, RESTORE = 0xc0,
};
/* clang-format on */

/* Tools that strip or patch a binary can leave a table that points anywhere, and a fault here would
 * end the job. So nothing is read but through a cursor, which gives zeros past its end. */
struct cursor {
    const uint8_t *at;
    size_t left;
};

struct machine {
    const struct dl_phdr_info *module;
    struct cursor in;
    uintptr_t pc, reached;
    uint64_t code_unit, return_register;
    int64_t data_unit;
    uint8_t encoding;
    bool augmented;
    int remembered;
    struct pm_rule rule, initial, stack[REMEMBERED_MAX];
    struct pm_location ignored;
};

/* From `address` to the end of the module's readable segment around it. */
static struct cursor cursor_at(const struct dl_phdr_info *module, uintptr_t address)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &module->dlpi_phdr[i];
        uintptr_t offset = address - module->dlpi_addr - part->p_vaddr;

        if (part->p_type == PT_LOAD && part->p_flags & PF_R && offset < part->p_filesz)
            return (struct cursor){(const uint8_t *)address, part->p_filesz - offset};
    }
    return (struct cursor){0};
}

/* Passes over `size` bytes, and returns a cursor for them. */
static struct cursor take(struct cursor *in, uint64_t size)
{
    struct cursor part = {in->at, size < in->left ? size : in->left};

    if (part.left)
        *in = (struct cursor){in->at + part.left, in->left - part.left};
    return part;
}

/* Both supported processors are little-endian. */
static uint64_t fixed(struct cursor *in, size_t size)
{
    struct cursor part = take(in, size);
    uint64_t value = 0;

    for (size_t i = 0; i < part.left; i++)
        value |= (uint64_t)part.at[i] << 8 * i;
    return value;
}

static int64_t leb(struct cursor *in, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;

    do {
        byte = fixed(in, 1);
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 64);
    if (is_signed && byte & 0x40 && shift < 64)
        value |= UINT64_MAX << shift;
    return (int64_t)value;
}

static uintptr_t encoded(struct cursor *in, uint8_t encoding)
{
    uintptr_t base = (encoding & 0x70) == PE_PCREL ? (uintptr_t)in->at : 0;

    switch (encoding & 0x0f) {
    case PE_ULEB:
    case PE_SLEB:
        return base + leb(in, (encoding & 0x0f) == PE_SLEB);
    case PE_U2:
        return base + fixed(in, 2);
    case PE_S2:
        return base + (int16_t)fixed(in, 2);
    case PE_U4:
        return base + fixed(in, 4);
    case PE_S4:
        return base + (int32_t)fixed(in, 4);
    default:
        return base + fixed(in, sizeof base);
    }
}

static int32_t factored(struct machine *m, bool is_signed)
{
    return (int32_t)((uint64_t)leb(&m->in, is_signed) * m->data_unit);
}

static uint8_t base_of(uint64_t number)
{
    if (number == DWARF_SP)
        return PM_BASE_SP;
    return number == DWARF_FP ? PM_BASE_FP : PM_BASE_UNKNOWN;
}

static struct pm_location *column(struct machine *m, struct pm_rule *rule, uint64_t number)
{
    if (number == m->return_register)
        return &rule->return_address;
    return number == DWARF_FP ? &rule->fp : &m->ignored;
}

/* Understands the expressions of realigned stacks, signal frames and x86-64's linkage table. */
static struct pm_location expression(struct machine *m)
{
    static const uint8_t linkage[] = {0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22};
    struct pm_location location = {.base = PM_BASE_UNKNOWN};
    struct cursor in = take(&m->in, leb(&m->in, false));

    if (in.left == sizeof linkage && memcmp(in.at, linkage, in.left) == 0)
        return (struct pm_location){m->pc % 16 >= 11 ? 16 : 8, PM_BASE_SP, false};
    uint8_t operation = fixed(&in, 1);
    if (operation < OP_BREG0 || operation > OP_BREG31)
        return location;
    location.offset = leb(&in, true);
    location.stored = in.left && *in.at == OP_DEREF;
    if (in.left == location.stored)
        location.base = base_of(operation - OP_BREG0);
    return location;
}

static bool step_register(struct machine *m, uint8_t instruction, uint64_t number)
{
    struct pm_location *location = column(m, &m->rule, number);

    switch (instruction) {
    case OFFSET:
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        *location =
            (struct pm_location){factored(m, instruction == OFFSET_EXTENDED_SF), PM_BASE_CFA, true};
        return true;
    case RESTORE:
    case RESTORE_EXTENDED:
        *location = *column(m, &m->initial, number);
        return true;
    case UNDEFINED:
        location->base = PM_BASE_NONE;
        return true;
    case SAME_VALUE:
        location->base = PM_BASE_SAME;
        return true;
    case REGISTER:
        *location = (struct pm_location){.base = base_of(leb(&m->in, false))};
        return true;
    case EXPRESSION:
        *location = expression(m);
        if (location->stored)
            location->base = PM_BASE_UNKNOWN;
        location->stored = true;
        return true;
    case DEF_CFA:
        m->rule.cfa = (struct pm_location){leb(&m->in, false), base_of(number), false};
        return true;
    case DEF_CFA_SF:
        m->rule.cfa = (struct pm_location){factored(m, true), base_of(number), false};
        return true;
    case DEF_CFA_REGISTER:
        m->rule.cfa.base = base_of(number);
        m->rule.cfa.stored = false;
        return true;
    default:
        return false;
    }
}

static bool step(struct machine *m)
{
    uint8_t byte = fixed(&m->in, 1), instruction = byte & 0xc0 ? byte & 0xc0 : byte;

    switch (instruction) {
    case NOP:
    case NEGATE_RA_STATE:
        return true;
    case ADVANCE:
    case ADVANCE1:
        m->reached += (instruction == ADVANCE ? byte & 0x3f : fixed(&m->in, 1)) * m->code_unit;
        return true;
    case ADVANCE2:
    case ADVANCE4:
        m->reached += encoded(&m->in, instruction == ADVANCE2 ? PE_U2 : PE_U4) * m->code_unit;
        return true;
    case SET_LOC:
        m->reached = encoded(&m->in, m->encoding);
        return true;
    case REMEMBER_STATE:
        if (m->remembered == REMEMBERED_MAX)
            return false;
        m->stack[m->remembered++] = m->rule;
        return true;
    case RESTORE_STATE:
        if (m->remembered == 0)
            return false;
        m->rule = m->stack[--m->remembered];
        return true;
    case DEF_CFA_OFFSET:
        m->rule.cfa.offset = leb(&m->in, false);
        return true;
    case DEF_CFA_OFFSET_SF:
        m->rule.cfa.offset = factored(m, true);
        return true;
    case DEF_CFA_EXPRESSION:
        m->rule.cfa = expression(m);
        return true;
    case ARGS_SIZE:
        leb(&m->in, false);
        return true;
    default:
        return step_register(m, instruction, byte & 0xc0 ? byte & 0x3f : leb(&m->in, false));
    }
}

static bool run(struct machine *m)
{
    while (m->in.left && m->reached <= m->pc)
        if (!step(m))
            return false;
    return true;
}

/* The CIE or FDE at `address`, after its length. */
static struct cursor entry_at(const struct dl_phdr_info *module, uintptr_t address)
{
    struct cursor in = cursor_at(module, address);
    uint64_t size = fixed(&in, 4);

    return size <= in.left ? take(&in, size) : (struct cursor){0};
}

static bool read_common_entry(struct machine *m, uintptr_t address)
{
    m->in = entry_at(m->module, address);
    uint32_t id = fixed(&m->in, 4);
    uint8_t version = fixed(&m->in, 1);

    if (id != 0 || version < 1 || version > 3)
        return false;
    struct cursor letters = take(&m->in, strnlen((const char *)m->in.at, m->in.left) + 1);
    uint8_t letter = fixed(&letters, 1);
    m->code_unit = leb(&m->in, false);
    m->data_unit = leb(&m->in, true);
    m->return_register = version == 1 ? fixed(&m->in, 1) : (uint64_t)leb(&m->in, false);
    m->augmented = letter == 'z';
    if (!m->augmented)
        return !letter && run(m);
    struct cursor data = take(&m->in, leb(&m->in, false));
    while ((letter = fixed(&letters, 1))) {
        uint8_t encoding = strchr("LPR", letter) ? fixed(&data, 1) : 0;

        if (letter == 'P')
            encoded(&data, encoding);
        else if (letter == 'R')
            m->encoding = encoding;
    }
    return run(m);
}

/* The address of the last entry that starts at or before `pc`, or 0. */
static uintptr_t search(const struct dl_phdr_info *module, const ElfW(Phdr) * index, uintptr_t pc)
{
    enum { ROW_BYTES = 8 };
    uintptr_t header = module->dlpi_addr + index->p_vaddr, found = 0;
    struct cursor segment = cursor_at(module, header), table = take(&segment, index->p_filesz);
    uint8_t version = fixed(&table, 1), frames_encoding = fixed(&table, 1);

    if (version != 1 || fixed(&table, 1) != PE_U4 || fixed(&table, 1) != (PE_DATAREL | PE_S4))
        return 0;
    encoded(&table, frames_encoding);
    for (size_t low = 0, high = fixed(&table, 4); low < high;) {
        size_t middle = (low + high) / 2;
        struct cursor row = table;

        take(&row, middle * ROW_BYTES);
        if (header + encoded(&row, PE_S4) <= pc) {
            found = header + encoded(&row, PE_S4);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

bool pm_module_contains(const struct dl_phdr_info *module, uintptr_t address)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &module->dlpi_phdr[i];

        if (part->p_type == PT_LOAD && address - module->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    }
    return false;
}

uintptr_t pm_cfi_find(const struct dl_phdr_info *module, uintptr_t pc, struct pm_rule *rule)
{
    struct machine m = {.module = module, .pc = pc};
    struct cursor entry = {0};

    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
            entry = entry_at(module, search(module, &module->dlpi_phdr[i], pc));
    uintptr_t common = (uintptr_t)entry.at;
    common -= fixed(&entry, 4);
    if (!entry.left || !read_common_entry(&m, common))
        return 0;
    m.initial = m.rule;
    m.in = entry;
    uintptr_t start = m.reached = encoded(&m.in, m.encoding);
    if (pc - start >= encoded(&m.in, m.encoding & 0x0f))
        return 0;
    if (m.augmented)
        take(&m.in, leb(&m.in, false));
    if (!run(&m))
        m.rule.cfa.base = PM_BASE_UNKNOWN;
    *rule = m.rule;
    return start;
}
