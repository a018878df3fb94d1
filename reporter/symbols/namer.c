#include "reporter/symbols/namer.h"

#include <stdlib.h>
#include <string.h>

#include "reporter/base/values.h"
#include "reporter/symbols/symbols.h"

enum { TEXT_MAX = 250 };

struct file {
    struct file *next;
    struct pm_symbols *symbols;
    char path[];
};

struct pm_namer {
    struct file *files;
};

struct pm_namer *pm_namer_create(void)
{
    return calloc(1, sizeof(struct pm_namer));
}

void pm_namer_destroy(struct pm_namer *namer)
{
    for (struct file *file = namer ? namer->files : NULL, *next; file; file = next) {
        next = file->next;
        pm_symbols_close(file->symbols);
        free(file);
    }
    free(namer);
}

static struct pm_symbols *symbols_of(struct pm_namer *namer, const char *path)
{
    size_t size = strlen(path) + 1;

    for (struct file *file = namer->files; file; file = file->next)
        if (strcmp(file->path, path) == 0)
            return file->symbols;
    struct file *file = malloc(sizeof *file + size);
    if (!file)
        return NULL;
    memcpy(file->path, path, size);
    file->symbols = pm_symbols_open(path);
    file->next = namer->files;
    namer->files = file;
    return file->symbols;
}

void pm_namer_describe(struct pm_namer *namer, const char *module, uint64_t offset, json_t *object)
{
    struct pm_symbols *symbols = namer && module ? symbols_of(namer, module) : NULL;
    struct pm_source_frame frames[PM_SOURCE_FRAMES];

    if (pm_symbols_find(symbols, offset - 1, frames) == 0)
        frames[0] = (struct pm_source_frame){0};
    const char *path = frames[0].path ? frames[0].path : "", *name = basename(path);
    size_t directory = name > path && name - path <= TEXT_MAX ? (size_t)(name - path - 1) : 0;

    json_object_set_new(object, "function", PM_VALUE_TEXT(frames[0].name.text));
    json_object_set_new(object, "file", pm_value_text(name, TEXT_MAX));
    json_object_set_new(object, "line",
                        frames[0].line > 0 ? json_integer(frames[0].line) : json_null());
    json_object_set_new(object, "directory", pm_value_text(path, directory));
}
