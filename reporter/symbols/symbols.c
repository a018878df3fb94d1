/* libdw's own look-ups walk a whole table for each address, and miss the units that Clang leaves
 * out of .debug_aranges. So symbols, units and functions are each indexed once. */
#include "reporter/symbols/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct range {
    uint64_t low, high;
    const char *symbol;
    Dwarf_Die entry;
    bool indexed; /* for a unit: whether its functions have been indexed */
};

struct ranges {
    struct range *rows;
    size_t count, capacity, sorted;
};

struct pm_symbols {
    Dwfl *session;
    Dwarf_Addr bias; /* what the debug file's addresses lack */
    struct ranges symbols, units, functions;
};

static void add(struct ranges *ranges, struct range range)
{
    if (ranges->count == ranges->capacity) {
        size_t capacity = 2 * ranges->capacity + 64;
        struct range *rows = reallocarray(ranges->rows, capacity, sizeof *rows);

        if (!rows)
            return;
        ranges->rows = rows;
        ranges->capacity = capacity;
    }
    ranges->rows[ranges->count++] = range;
}

static void add_entry(struct ranges *ranges, Dwarf_Die *entry)
{
    Dwarf_Addr base, low, high;

    /* The linker leaves the entries of code that it discarded at address 0. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &low, &high)) > 0;)
        if (low > 0 && low < high)
            add(ranges, (struct range){.low = low, .high = high, .entry = *entry});
}

/* Sorts by address, and the plainest of a function's names last, which is the one a search
 * finds. */
static int by_address(const void *left, const void *right)
{
    const struct range *a = left, *b = right;

    if (a->low != b->low || !a->symbol)
        return (a->low > b->low) - (a->low < b->low);
    int order = (int)strspn(b->symbol, "_") - (int)strspn(a->symbol, "_");
    if (!order)
        order = (int)strcspn(b->symbol, "@") - (int)strcspn(a->symbol, "@");
    return order ? order : strcmp(b->symbol, a->symbol);
}

static struct range *search(struct ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;

    if (ranges->sorted != ranges->count)
        qsort(ranges->rows, ranges->sorted = ranges->count, sizeof *ranges->rows, by_address);
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (ranges->rows[middle].low <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < ranges->rows[low - 1].high ? &ranges->rows[low - 1] : NULL;
}

static void index_module(struct pm_symbols *symbols, Dwfl_Module *module)
{
    int count = dwfl_module_getsymtab(module);
    Dwarf_Die *unit = NULL;

    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr low;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &low, NULL, NULL, NULL);

        if (name && *name && symbol.st_size && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            add(&symbols->symbols,
                (struct range){.low = low, .high = low + symbol.st_size, .symbol = name});
    }
    while ((unit = dwfl_module_nextcu(module, unit, &symbols->bias)))
        add_entry(&symbols->units, unit);
}

struct pm_symbols *pm_symbols_open(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    struct pm_symbols *symbols = calloc(1, sizeof *symbols);
    Dwfl_Module *module = NULL;

    unsetenv("DEBUGINFOD_URLS");
    if (symbols && (symbols->session = dwfl_begin(&callbacks)))
        module = dwfl_report_elf(symbols->session, path, path, -1, 0, true);
    if (!module) {
        pm_symbols_close(symbols);
        return NULL;
    }
    dwfl_report_end(symbols->session, NULL, NULL);
    index_module(symbols, module);
    return symbols;
}

void pm_symbols_close(struct pm_symbols *symbols)
{
    if (!symbols)
        return;
    dwfl_end(symbols->session);
    free(symbols->symbols.rows);
    free(symbols->units.rows);
    free(symbols->functions.rows);
    free(symbols);
}

/* Functions stand inside namespaces, modules, classes and, in Fortran and OpenMP, one another. */
static void index_functions(struct ranges *functions, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;

    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_subprogram)
            add_entry(functions, &child);
        if (depth < 16 && tag != DW_TAG_inlined_subroutine)
            index_functions(functions, &child, depth + 1);
    }
}

static Dwarf_Die *find_unit(struct pm_symbols *symbols, uint64_t address)
{
    struct range *unit = search(&symbols->units, address);

    if (unit && !unit->indexed) {
        index_functions(&symbols->functions, &unit->entry, 0);
        for (size_t i = 0; i < symbols->units.count; i++)
            symbols->units.rows[i].indexed |= symbols->units.rows[i].entry.addr == unit->entry.addr;
    }
    return unit ? &unit->entry : NULL;
}

/* Steps from a function into the one that was inlined into it at the address. */
static bool step_inwards(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;

    for (int end = dwarf_child(scope, &child); !end;) {
        if (dwarf_haspc(&child, address) <= 0) {
            end = dwarf_siblingof(&child, &child);
        } else if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) {
            *scope = child;
            return true;
        } else {
            end = dwarf_child(&child, &child);
        }
    }
    return false;
}

static const char *text_of(Dwarf_Die *entry, int name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, int name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;

    dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
    return number;
}

static const char *name_of(Dwarf_Die *function)
{
    const char *name = text_of(function, DW_AT_linkage_name);

    name = name ? name : text_of(function, DW_AT_name);
    return name ? name : "[inlined]";
}

static bool is_system_header(const char *path)
{
    return path && (strncmp(path, "/usr/include/", 13) == 0 || strstr(path, "/include/c++/") ||
                    strstr(path, "/lib/gcc/") || strstr(path, "/lib/clang/"));
}

enum { INLINED_MAX = 64 };

/* Outermost first. Each one's place is that of its call to the next, or of the address. */
struct inlining {
    int count;
    struct place {
        const char *symbol, *path;
        int line;
    } places[INLINED_MAX];
};

static void find_places(struct pm_symbols *symbols, uint64_t address, struct inlining *found)
{
    Dwarf_Die *unit = find_unit(symbols, address);
    struct range *function = unit ? search(&symbols->functions, address) : NULL;
    struct place *place = found->places;
    Dwarf_Files *files;

    if (function && dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        Dwarf_Die scope = function->entry;

        /* Prefer the symbol table's name, which is qualified even where DWARF's is not. */
        if (!place->symbol)
            place->symbol = name_of(&scope);
        while (found->count < INLINED_MAX && step_inwards(&scope, address)) {
            place->path = dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL);
            place->line = (int)number_of(&scope, DW_AT_call_line);
            place = &found->places[found->count++];
            place->symbol = name_of(&scope);
        }
    }
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;
    if (line) {
        place->path = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &place->line);
    }
}

int pm_symbols_find(struct pm_symbols *symbols, uint64_t offset,
                    struct pm_source_frame frames[PM_SOURCE_FRAMES])
{
    struct range *symbol = symbols ? search(&symbols->symbols, offset) : NULL;
    struct inlining found = {.count = 1, .places[0].symbol = symbol ? symbol->symbol : NULL};
    int count = 0;

    if (symbols)
        find_places(symbols, offset - symbols->bias, &found);
    for (int i = found.count - 1; i >= 0 && found.places[0].symbol; i--) {
        const struct place *place = &found.places[i];

        if (i == 0 || (count < PM_SOURCE_FRAMES - 1 && !is_system_header(place->path)))
            frames[count++] = (struct pm_source_frame){pm_demangle(place->symbol, place->path),
                                                       place->path, place->line};
    }
    return count;
}
