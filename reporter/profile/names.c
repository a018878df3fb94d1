#include "reporter/profile/names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/model/calls.h"
#include "lib/model/hash.h"

struct module {
    char *path;
    const char *name;
    enum pm_code code;
    bool opened;
    struct pm_symbols *symbols;
};

static uint32_t function_number(struct pm_names *names, struct pm_profiled_function function)
{
    uint64_t name = pm_hash_text(0, function.name.text, PM_NAME_MAX);
    uint64_t module = function.module ? pm_hash_text(0, function.module, SIZE_MAX) : 0;
    bool added;
    uint32_t number = pm_index_find(&names->functions, name, module + function.kind, &added);

    if (added || (function.file && !pm_names_function(names, number)->file))
        *pm_names_function(names, number) = function;
    return number;
}

void pm_names_start(struct pm_names *names)
{
    static const struct pm_profiled_function first[] = {
        [PM_USEFUL_TIME] = {.name = {"[other]"}, .code = PM_SYSTEM_CODE},
        [PM_MPI_TIME] = {.name = {"[MPI]"}, .kind = PM_MPI_TIME},
        [PM_OPENMP_TIME] = {.name = {"[OpenMP runtime]"}, .kind = PM_OPENMP_TIME},
        [PM_UNKNOWN_CALLERS] = {.name = {"[unknown callers]"}, .code = PM_SYSTEM_CODE},
    };

    *names = (struct pm_names){.functions = PM_INDEX(struct pm_profiled_function),
                               .lines = PM_INDEX(struct pm_profiled_line),
                               .places = PM_INDEX(struct pm_place),
                               .modules = PM_INDEX(struct module)};
    for (size_t i = 0; i < sizeof first / sizeof *first; i++)
        function_number(names, first[i]);
    pm_index_find(&names->lines, 0, 0, NULL);
}

void pm_names_free(struct pm_names *names)
{
    struct module *modules = names->modules.rows;

    for (uint32_t i = 0; i < names->modules.count; i++) {
        pm_symbols_close(modules[i].symbols);
        free(modules[i].path);
    }
    pm_index_free(&names->functions);
    pm_index_free(&names->lines);
    pm_index_free(&names->places);
    pm_index_free(&names->modules);
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static enum pm_code code_of(const char *name)
{
    if (matches("lib@(gomp|omp|iomp5)[-.]*", name))
        return PM_OPENMP_CODE;
    if (matches("libpopmeter-preload.*", name))
        return PM_OWN_CODE;
    if (matches("@(lib@(c|m|mvec|pthread|rt|gcc_s|stdc++|c++|gfortran)|ld|linux)[-.]*", name))
        return PM_SYSTEM_CODE;
    return PM_PROGRAM_CODE;
}

uint32_t pm_names_module(struct pm_names *names, const char *path)
{
    bool added;
    uint32_t number = pm_index_find(&names->modules, pm_hash_text(0, path, SIZE_MAX), 0, &added);
    struct module *module = (struct module *)names->modules.rows + number;

    if (added) {
        size_t size = strlen(path);

        module->path = memcpy(pm_profile_allocate(size, 1), path, size);
        module->name = size ? basename(module->path) : NULL;
        module->code = code_of(basename(module->path));
    }
    return number;
}

static int find_frames(struct module *module, uint32_t offset, struct pm_source_frame *frames)
{
    if (!module->opened && *module->path == '/')
        module->symbols = pm_symbols_open(module->path);
    module->opened = true;
    return pm_symbols_find(module->symbols, offset, frames);
}

/* The MPI call that a wrapper, a binding or the library's own function is named after. */
static const char *mpi_call(const char *symbol)
{
    const char *name = strcasestr(symbol, "mpi_");

    for (int call = 0; name && call < PM_CALLS; call++) {
        size_t length = strlen(pm_call_name(call));

        if (strncasecmp(name, pm_call_name(call), length) == 0 &&
            matches("?(_f|_f08|_f08ts)*(_)", name + length))
            return pm_call_name(call);
    }
    return NULL;
}

static struct pm_place mpi_place(struct pm_names *names, struct module *module,
                                 struct pm_frame frame)
{
    struct pm_source_frame frames[PM_SOURCE_FRAMES];
    struct pm_profiled_function function = {.kind = PM_MPI_TIME};
    int count = find_frames(module, frame.offset, frames);
    const char *call = count ? mpi_call(frames[count - 1].name.text) : NULL;

    if (!call)
        return (struct pm_place){0};
    snprintf(function.name.text, PM_NAME_MAX, "%s", call);
    return (struct pm_place){.count = 1, .functions = {function_number(names, function)}};
}

static const char *file_of(const struct pm_source_frame *frame)
{
    return frame->path ? basename(frame->path) : NULL;
}

/* Stripped code is still told apart by where its functions start. */
static struct pm_name name_by_address(const struct module *module, struct pm_frame frame)
{
    struct pm_name name = {"[unknown]"};

    if (module->name && matches("linux-@(vdso|gate)*", module->name))
        snprintf(name.text, PM_NAME_MAX, "[vdso]");
    else if (module->name && frame.function)
        snprintf(name.text, PM_NAME_MAX, "[%.100s+0x%" PRIx32 "]", module->name, frame.function);
    else if (module->name)
        snprintf(name.text, PM_NAME_MAX, "[%.100s]", module->name);
    return name;
}

/* Clang names all the functions that it makes of parallel regions alike. */
static void name_region(struct module *module, struct pm_frame frame, struct pm_name *name)
{
    struct pm_source_frame start[PM_SOURCE_FRAMES];
    int count = find_frames(module, frame.function, start);

    if (count && start[count - 1].path)
        snprintf(name->text, PM_NAME_MAX, "[OpenMP region at %.100s:%d]",
                 file_of(&start[count - 1]), start[count - 1].line);
}

static struct pm_place program_place(struct pm_names *names, struct module *module,
                                     struct pm_frame frame)
{
    struct pm_source_frame frames[PM_SOURCE_FRAMES];
    struct pm_place place = {.code = module->code};
    int count = find_frames(module, frame.offset, frames);
    bool coarse = frame.flags & PM_FRAME_COARSE;
    uint32_t function = 0;

    if (!count)
        frames[count++] = (struct pm_source_frame){.name = name_by_address(module, frame)};
    place.is_main = strcmp(frames[count - 1].name.text, "main") == 0;
    for (int i = count - 1; i >= (coarse ? count - 1 : 0); i--) {
        bool region = strcmp(frames[i].name.text, "[OpenMP region]") == 0;

        if (region && place.count)
            continue;
        if (region)
            name_region(module, frame, &frames[i].name);
        function = function_number(names, (struct pm_profiled_function){.name = frames[i].name,
                                                                        .module = module->name,
                                                                        .file = file_of(&frames[i]),
                                                                        .code = module->code});
        place.functions[place.count++] = function;
    }
    if (!coarse && frames[0].path && frames[0].line > 0) {
        uint64_t file = pm_hash_text(0, frames[0].path, SIZE_MAX);

        place.line =
            pm_index_find(&names->lines, file, (uint64_t)function << 32 | frames[0].line, NULL);
        struct pm_profiled_line *line = pm_names_line(names, place.line);
        line->function = function;
        line->file = file_of(&frames[0]);
        line->number = frames[0].line;
    }
    return place;
}

/* A query such as omp_get_wtime is the program's work, here as in the metrics. */
static struct pm_place openmp_place(struct pm_names *names, struct module *module,
                                    struct pm_frame frame)
{
    struct pm_source_frame frames[PM_SOURCE_FRAMES];
    struct pm_profiled_function function = {.module = module->name, .code = PM_SYSTEM_CODE};
    int count = find_frames(module, frame.offset, frames);
    const char *query = count ? strstr(frames[count - 1].name.text, "omp_get_") : NULL;

    if (!query || (query > frames[count - 1].name.text && query[-1] != '_'))
        return (struct pm_place){.code = PM_OPENMP_CODE};
    snprintf(function.name.text, PM_NAME_MAX, "%s", query);
    return (struct pm_place){.code = PM_SYSTEM_CODE,
                             .is_query = true,
                             .count = 1,
                             .functions = {function_number(names, function)}};
}

struct pm_place pm_names_place(struct pm_names *names, uint32_t module, struct pm_frame frame)
{
    struct module *owner = (struct module *)names->modules.rows + module;
    bool added;
    uint32_t number =
        pm_index_find(&names->places, module << 8 | (frame.flags & 0xff), frame.offset, &added);
    struct pm_place *place = (struct pm_place *)names->places.rows + number;

    if (!added)
        return *place;
    if (frame.flags & PM_FRAME_MPI)
        *place = mpi_place(names, owner, frame);
    else if (frame.flags & PM_FRAME_CALLERS)
        *place = (struct pm_place){.count = 1, .functions = {PM_UNKNOWN_CALLERS}};
    else if (frame.flags & PM_FRAME_OTHER)
        *place = (struct pm_place){.count = 1, .functions = {PM_USEFUL_TIME}};
    else if (owner->code == PM_OPENMP_CODE)
        *place = openmp_place(names, owner, frame);
    else if (owner->code == PM_OWN_CODE)
        *place = (struct pm_place){.code = PM_OWN_CODE};
    else
        *place = program_place(names, owner, frame);
    return *place;
}
