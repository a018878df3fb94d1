#include "reporter/delivery/job/record.h"

#include <dirent.h>
#include <envz.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/pages/image.h"
#include "reporter/delivery/spool/spool.h"

enum { HIDDEN_MAX = 64 };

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

int pm_usage_read(int folder, struct pm_node_usage *usage)
{
    int fd = openat(folder, PM_USAGE_FILE, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);

    if (fd < 0)
        return -1;
    bool is_whole = read(fd, usage, sizeof *usage) == sizeof *usage;
    close(fd);
    return is_whole && usage->magic == PM_USAGE_MAGIC ? 0 : -1;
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
    int seen = 0;

    if (!folder) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found =
            ++seen > HIDDEN_MAX || (strcmp(entry->d_name, ignored) != 0 && entry->d_name[0] != '.');
    closedir(folder);
    return found;
}

bool pm_has_uncollected_run(const char *handover, int namespace)
{
    char path[PATH_MAX];
    struct stat file;

    pm_uncollected_path(handover, path);
    return lstat(path, &file) == 0 && poll(&(struct pollfd){namespace, POLLIN, 0}, 1, 0) > 0;
}

bool pm_has_queued_reports(const struct pm_config *config)
{
    char queue[PATH_MAX], reserve[PATH_MAX];

    snprintf(queue, sizeof queue, "%s/" PM_SPOOL_QUEUE, config->slurm.spool);
    snprintf(reserve, sizeof reserve, "%s/" PM_SPOOL_RESERVE "/" PM_SPOOL_QUEUE,
             config->slurm.run_dir);
    return pm_has_entries(queue, "") || pm_has_entries(reserve, "");
}
