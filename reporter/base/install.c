#include "reporter/base/install.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOADER_PREFIX "LD_"
#define HIDING_PREFIX "POPMETER_HIDDEN_"

int pm_install_path(const char *relative, char path[PATH_MAX], struct pm_error *error)
{
    char self[PATH_MAX], joined[2 * PATH_MAX];

    if (!realpath("/proc/self/exe", self))
        return pm_fail(error, "cannot find this program's own folder: %m");
    snprintf(joined, sizeof joined, "%s/%s", dirname(self), relative);
    if (!realpath(joined, path))
        return pm_fail(error, "%s: %m", joined);
    return 0;
}

char **pm_install_environment(void)
{
    static char **entries; /* one block: the pointers, and then the renamed entries */
    size_t count = 0, bytes = 0;

    for (; environ && environ[count]; count++)
        bytes += sizeof HIDING_PREFIX + strlen(environ[count]);
    free(entries);
    if (!(entries = malloc((count + 1) * sizeof *entries + bytes)))
        return environ;
    char *text = (char *)(entries + count + 1);
    for (size_t i = 0; i < count; i++) {
        entries[i] = environ[i];
        if (strncmp(environ[i], LOADER_PREFIX, strlen(LOADER_PREFIX)) == 0) {
            entries[i] = text;
            text = stpcpy(stpcpy(text, HIDING_PREFIX), environ[i]) + 1;
        }
    }
    entries[count] = NULL;
    return entries;
}

/* The loader reads its variables once, at the start, so they no longer affect this process. */
__attribute__((constructor)) static void restore_loader_variables(void)
{
    static const char hidden[] = HIDING_PREFIX LOADER_PREFIX;

    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, hidden, strlen(hidden)) == 0)
            *entry += strlen(HIDING_PREFIX);
}
