/* The formats are those of DWARF 5, section 6.4, and of the Linux Standard Base, "Exception
 * Frames". Only the registers that lead to a caller are followed. */
#include "lib/profile/cfi.h"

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

struct machine {
    const uint8_t *at, *end;
    uintptr_t pc, reached;
    uint64_t code_unit, return_register;
    int64_t data_unit;
    uint8_t encoding;
    bool augmented;
    int remembered;
    struct pm_rule rule, initial, stack[REMEMBERED_MAX];
    struct pm_location ignored;
};

static int64_t leb(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;

    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 64);
    if (is_signed && byte & 0x40 && shift < 64)
        value |= UINT64_MAX << shift;
    return (int64_t)value;
}

static uintptr_t encoded(const uint8_t **at, uint8_t encoding)
{
    uintptr_t base = (encoding & 0x70) == PE_PCREL ? (uintptr_t)*at : 0;
    unsigned format = encoding & 0x0f;
    uint16_t half;
    uint32_t word;
    uintptr_t full;

    if (format == PE_ULEB || format == PE_SLEB)
        return base + leb(at, format == PE_SLEB);
    if (format == PE_U2 || format == PE_S2) {
        memcpy(&half, *at, sizeof half);
        *at += sizeof half;
        return base + (format == PE_S2 ? (uintptr_t)(int16_t)half : half);
    }
    if (format == PE_U4 || format == PE_S4) {
        memcpy(&word, *at, sizeof word);
        *at += sizeof word;
        return base + (format == PE_S4 ? (uintptr_t)(int32_t)word : word);
    }
    memcpy(&full, *at, sizeof full);
    *at += sizeof full;
    return base + full;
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
    uint64_t size = leb(&m->at, false);
    const uint8_t *at = m->at;

    m->at += size;
    if (size == sizeof linkage && memcmp(at, linkage, size) == 0)
        return (struct pm_location){m->pc % 16 >= 11 ? 16 : 8, PM_BASE_SP, false};
    if (size < 2 || *at < OP_BREG0 || *at > OP_BREG31)
        return location;
    uint8_t base = base_of(*at++ - OP_BREG0);
    location.offset = leb(&at, true);
    location.stored = at < m->at && *at == OP_DEREF;
    if (at + location.stored == m->at)
        location.base = base;
    return location;
}

static void save(struct machine *m, uint64_t number, bool is_signed)
{
    int64_t offset = leb(&m->at, is_signed) * m->data_unit;

    *column(m, &m->rule, number) = (struct pm_location){offset, PM_BASE_CFA, true};
}

static bool step_register(struct machine *m, uint8_t instruction, uint64_t number)
{
    struct pm_location *location = column(m, &m->rule, number);

    switch (instruction) {
    case OFFSET:
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        save(m, number, instruction == OFFSET_EXTENDED_SF);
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
        *location = (struct pm_location){.base = base_of(leb(&m->at, false))};
        return true;
    case EXPRESSION:
        *location = expression(m);
        if (location->stored)
            location->base = PM_BASE_UNKNOWN;
        location->stored = true;
        return true;
    case DEF_CFA:
        m->rule.cfa = (struct pm_location){leb(&m->at, false), base_of(number), false};
        return true;
    case DEF_CFA_SF:
        m->rule.cfa =
            (struct pm_location){leb(&m->at, true) * m->data_unit, base_of(number), false};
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
    uint8_t byte = *m->at++, instruction = byte & 0xc0 ? byte & 0xc0 : byte;

    switch (instruction) {
    case NOP:
    case NEGATE_RA_STATE:
        return true;
    case ADVANCE:
    case ADVANCE1:
        m->reached += (instruction == ADVANCE ? byte & 0x3f : *m->at++) * m->code_unit;
        return true;
    case ADVANCE2:
    case ADVANCE4:
        m->reached += encoded(&m->at, instruction == ADVANCE2 ? PE_U2 : PE_U4) * m->code_unit;
        return true;
    case SET_LOC:
        m->reached = encoded(&m->at, m->encoding);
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
        m->rule.cfa.offset = leb(&m->at, false);
        return true;
    case DEF_CFA_OFFSET_SF:
        m->rule.cfa.offset = leb(&m->at, true) * m->data_unit;
        return true;
    case DEF_CFA_EXPRESSION:
        m->rule.cfa = expression(m);
        return true;
    case ARGS_SIZE:
        leb(&m->at, false);
        return true;
    default:
        return step_register(m, instruction, byte & 0xc0 ? byte & 0x3f : leb(&m->at, false));
    }
}

static bool run(struct machine *m)
{
    while (m->at < m->end && m->reached <= m->pc)
        if (!step(m))
            return false;
    return true;
}

/* Starts on a CIE or FDE, and returns its second word. */
static uint32_t enter(struct machine *m, const uint8_t *entry)
{
    m->at = entry;
    m->end = entry + sizeof(uint32_t) + encoded(&m->at, PE_U4);
    return encoded(&m->at, PE_U4);
}

static bool read_common_entry(struct machine *m, const uint8_t *entry)
{
    enter(m, entry);
    uint8_t version = *m->at++;
    const char *letter = (const char *)m->at;

    m->at += strlen(letter) + 1;
    m->code_unit = leb(&m->at, false);
    m->data_unit = leb(&m->at, true);
    m->return_register = version == 1 ? *m->at++ : leb(&m->at, false);
    m->augmented = *letter == 'z';
    if (version > 3 || (*letter && !m->augmented))
        return false;
    if (m->augmented) {
        uint64_t size = leb(&m->at, false);
        const uint8_t *data = m->at;

        for (m->at += size; *letter; letter++) {
            uint8_t encoding = strchr("LPR", *letter) ? *data++ : 0;

            if (*letter == 'P')
                encoded(&data, encoding);
            else if (*letter == 'R')
                m->encoding = encoding;
        }
    }
    return run(m);
}

/* The last entry that starts at or before `pc`. */
static const uint8_t *search(const uint8_t *header, uintptr_t pc)
{
    const uint8_t *table = header + 4, *found = NULL;

    if (header[0] != 1 || header[2] != PE_U4 || header[3] != (PE_DATAREL | PE_S4))
        return NULL;
    encoded(&table, header[1]);
    for (size_t low = 0, high = encoded(&table, PE_U4); low < high;) {
        size_t middle = (low + high) / 2;
        const uint8_t *row = table + middle * 2 * sizeof(int32_t);

        if ((uintptr_t)header + encoded(&row, PE_S4) <= pc) {
            found = header + (intptr_t)encoded(&row, PE_S4);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

uintptr_t pm_cfi_find(const uint8_t *header, uintptr_t pc, struct pm_rule *rule)
{
    struct machine m = {.pc = pc};
    const uint8_t *entry = search(header, pc);

    if (!entry || !read_common_entry(&m, entry + sizeof(uint32_t) - enter(&m, entry)))
        return 0;
    m.initial = m.rule;
    enter(&m, entry);
    uintptr_t start = m.reached = encoded(&m.at, m.encoding);
    if (pc - start >= encoded(&m.at, m.encoding & 0x0f))
        return 0;
    if (m.augmented) {
        uint64_t size = leb(&m.at, false);

        m.at += size;
    }
    if (!run(&m))
        m.rule.cfa.base = PM_BASE_UNKNOWN;
    *rule = m.rule;
    return start;
}
