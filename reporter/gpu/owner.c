#include "reporter/gpu/owner.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ANCESTORS_MAX = 32 };

/* The rest of the first entry of /proc/PID/NAME that starts with `key`, to be freed, or NULL. */
static char *find_entry(pid_t pid, const char *name, char separator, const char *key)
{
    char path[64], *entry = NULL, *value = NULL;
    size_t room = 0;

    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    while (!value && getdelim(&entry, &room, separator, file) > 0)
        if (strncmp(entry, key, strlen(key)) == 0)
            value = strdup(entry + strlen(key));
    free(entry);
    fclose(file);
    return value;
}

static long status_number(pid_t pid, const char *key)
{
    char *text = find_entry(pid, "status", '\n', key);
    long number = text ? strtol(text, NULL, 10) : -1;

    free(text);
    return number;
}

enum pm_ownership pm_gpu_owner_of(const struct pm_gpu_owner *owner, pid_t pid)
{
    long uid = status_number(pid, "Uid:");
    char key[64], *value = NULL;

    if (uid != (long)owner->uid)
        return uid < 0 ? PM_OWNER_UNSEEN : PM_OWNED_BY_OTHER;
    snprintf(key, sizeof key, "%s=", owner->variable);
    /* A program may clear its environment, or write its title over it. */
    for (int i = 0; i < ANCESTORS_MAX && pid > 0 && !value; i++) {
        value = find_entry(pid, "environ", '\0', key);
        pid = (pid_t)status_number(pid, "PPid:");
    }
    if (!value)
        return PM_OWNED_BY_USER;
    bool matches = strcmp(value, owner->values[0]) == 0 ||
                   (owner->values[1] && strcmp(value, owner->values[1]) == 0);
    free(value);
    return matches ? PM_OWNED_BY_JOB : PM_OWNED_BY_OTHER;
}
