#include "spank/record.h"

#include <dirent.h>
#include <envz.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

int pm_record_read(int folder, const char *name, struct pm_record *record)
{
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);

    if (fd < 0)
        return -1;
    record->size = read(fd, record->bytes, sizeof record->bytes - 1);
    close(fd);
    if (record->size < 0)
        return -1;
    record->bytes[record->size] = '\0';
    return 0;
}

const char *pm_record_text(const struct pm_record *record, const char *name)
{
    return envz_get(record->bytes, record->size, name);
}

long long pm_record_number(const struct pm_record *record, const char *name)
{
    const char *text = pm_record_text(record, name);

    return text ? strtoll(text, NULL, 10) : 0;
}

bool pm_has_entries(const char *path, const char *ignored)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    bool found = false;

    if (!folder) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = strcmp(entry->d_name, ignored) != 0 && entry->d_name[0] != '.';
    closedir(folder);
    return found;
}

bool pm_has_pages(const struct pm_config *config, uid_t uid)
{
    char pages[PATH_MAX];

    snprintf(pages, sizeof pages, "%s/popmeter-%u", pm_config_page_dir(config), uid);
    return pm_has_entries(pages, "");
}

bool pm_has_queued_reports(const struct pm_config *config)
{
    char queue[PATH_MAX];

    snprintf(queue, sizeof queue, "%s/" PM_SPOOL_QUEUE, config->slurm.spool);
    return pm_has_entries(queue, "");
}
