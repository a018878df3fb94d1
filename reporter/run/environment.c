#include "reporter/run/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/util/install.h"

/* Sets a variable to `second`, after `first` and a separator if there is a `first`. */
static void set_joined(const char *name, const char *first, char separator, const char *second)
{
    char *value;

    if (!first || !*first) {
        setenv(name, second, 1);
    } else if (asprintf(&value, "%s%c%s", first, separator, second) >= 0) {
        setenv(name, value, 1);
        free(value);
    }
}

int pm_environment_preload(struct pm_error *error)
{
    const char *others = getenv("LD_PRELOAD");
    char path[PATH_MAX];

    if (others && strstr(others, "libpopmeter-preload.so"))
        return 0;
    if (pm_install_path("../libpopmeter-preload.so", path, error) < 0)
        return -1;
    if (strpbrk(path, " :"))
        return pm_fail(error, "LD_PRELOAD cannot hold a path with a space or a colon: %s", path);
    set_joined("LD_PRELOAD", others, ':', path);
    return 0;
}

void pm_environment_path(const char *name, const char *path)
{
    char here[PATH_MAX];

    path = path ? path : getenv(name);
    if (path && *path)
        set_joined(name, *path == '/' ? NULL : getcwd(here, sizeof here), '/', path);
}

/* Open MPI refuses its public list together with -x. This is the one that it fills from tuning
 * files, which goes with either. */
void pm_environment_forward(void)
{
    static const char LIST[] = "OMPI_MCA_mca_base_env_list_internal";
    char *names = NULL;
    size_t size;
    FILE *out = open_memstream(&names, &size);

    if (!out)
        return;
    fputs("LD_PRELOAD", out);
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "POPMETER", 8) == 0)
            fprintf(out, ";%.*s", (int)strcspn(*entry, "="), *entry);
    fclose(out);
    if (getenv("LD_PRELOAD"))
        set_joined(LIST, getenv(LIST), ';', names);
    free(names);
}
