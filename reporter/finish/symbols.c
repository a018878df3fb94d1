#include "config.h"

#include "reporter/finish/symbols.h"

#include <stdlib.h>
#include <string.h>

#include "reporter/finish/values.h"
#include "reporter/report/json.h"

static void describe_nothing(json_t *object)
{
    json_object_set_new(object, "function", json_null());
    json_object_set_new(object, "file", json_null());
    json_object_set_new(object, "line", json_null());
    json_object_set_new(object, "directory", json_null());
}

#ifdef HAVE_LIBDW
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "reporter/profile/demangle.h"

enum { TEXT_MAX = 250 };

struct pm_symbols {
    struct file {
        struct file *next;
        Dwfl *session;
        Dwfl_Module *module;
        char path[];
    } *files;
};

struct pm_symbols *pm_symbols_create(void)
{
    unsetenv("DEBUGINFOD_URLS"); /* a job must not wait for downloads */
    return calloc(1, sizeof(struct pm_symbols));
}

void pm_symbols_destroy(struct pm_symbols *symbols)
{
    for (struct file *file = symbols ? symbols->files : NULL, *next; file; file = next) {
        next = file->next;
        dwfl_end(file->session);
        free(file);
    }
    free(symbols);
}

static Dwfl_Module *module_of(struct pm_symbols *symbols, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    struct file *file = symbols->files;

    while (file && strcmp(file->path, path) != 0)
        file = file->next;
    if (!file && (file = calloc(1, sizeof *file + strlen(path) + 1))) {
        memcpy(file->path, path, strlen(path) + 1);
        file->next = symbols->files;
        symbols->files = file;
        if ((file->session = dwfl_begin(&callbacks))) {
            file->module = dwfl_report_elf(file->session, path, path, -1, 0, true);
            dwfl_report_end(file->session, NULL, NULL);
        }
    }
    return file ? file->module : NULL;
}

/* Clang writes no index of addresses by default. */
static Dwarf_Die *unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);

    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

/* The symbol table knows only the function that this one was inlined into. */
static const char *inlined_function(Dwarf_Die *unit, Dwarf_Addr address)
{
    Dwarf_Die *scopes = NULL;
    Dwarf_Attribute attribute;
    const char *name = NULL;
    int count = dwarf_getscopes(unit, address, &scopes);

    for (int i = 0; i < count && !name && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        name = dwarf_formstring(dwarf_attr_integrate(&scopes[i], DW_AT_linkage_name, &attribute));
        name = name ? name : dwarf_diename(&scopes[i]);
    }
    free(scopes);
    return name;
}

static void describe_line(Dwarf_Die *unit, Dwarf_Addr address, json_t *object)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    const char *path = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    int number = 0;

    if (!path)
        return;
    const char *name = basename(path);
    json_object_set_new(object, "file", pm_value_text(name, TEXT_MAX));
    if (name > path && name - path <= TEXT_MAX)
        json_object_set_new(object, "directory", pm_value_text(path, name - path - 1));
    if (dwarf_lineno(line, &number) == 0 && number > 0)
        json_object_set_new(object, "line", json_integer(number));
}

void pm_symbols_describe(struct pm_symbols *symbols, const char *module, uint64_t offset,
                         json_t *object)
{
    Dwfl_Module *file = symbols && module ? module_of(symbols, module) : NULL;
    Dwarf_Addr address = offset - 1, bias = 0; /* inside the call, which may end its line */
    GElf_Off distance;
    GElf_Sym symbol;

    describe_nothing(object);
    if (!file)
        return;
    Dwarf_Die *unit = unit_at(file, address, &bias);
    const char *name = unit ? inlined_function(unit, address - bias) : NULL;
    if (unit)
        describe_line(unit, address - bias, object);
    if (!name) {
        name = dwfl_module_addrinfo(file, address, &distance, &symbol, NULL, NULL, NULL);
        /* In a stripped file, the nearest symbol may be that of another function. */
        name = name && distance < symbol.st_size ? name : NULL;
    }
    if (name) {
        struct pm_name readable = pm_demangle(name, pm_json_text(object, "file"));
        json_object_set_new(object, "function", PM_VALUE_TEXT(readable.text));
    }
}

#else

struct pm_symbols *pm_symbols_create(void)
{
    return NULL;
}

void pm_symbols_destroy(struct pm_symbols *symbols)
{
    (void)symbols;
}

void pm_symbols_describe(struct pm_symbols *symbols, const char *module, uint64_t offset,
                         json_t *object)
{
    (void)symbols, (void)module, (void)offset;
    describe_nothing(object);
}

#endif
