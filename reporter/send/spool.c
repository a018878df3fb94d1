#include "reporter/send/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "reporter/util/file.h"
#include "spank/record.h"

enum { BLOCK_BYTES = 4096, LOG_BYTES_MAX = 256 << 10, ABANDONED_SECONDS = 3600 };

static int open_part(const struct pm_spool *spool, int top, const char *name,
                     const struct pm_account *sender, struct pm_error *error)
{
    struct stat part, spool_itself;

    if (mkdirat(top, name, 0700) < 0 && errno != EEXIST)
        return pm_fail(error, "cannot make %s/%s: %m", spool->path, name);
    int fd = openat(top, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return pm_fail(error, "cannot open %s/%s: %m", spool->path, name);

    bool known = fstat(fd, &part) == 0 && fstat(top, &spool_itself) == 0;
    if (known && part.st_uid == sender->uid)
        return fd;
    /* A former sender's folder is taken over, but not one that any user could have put there. */
    if (known && part.st_uid != 0 && spool_itself.st_mode & 022)
        pm_fail(error, "%s/%s belongs to user %u, and not only root can write to %s", spool->path,
                name, part.st_uid, spool->path);
    else if (!known || fchown(fd, sender->uid, sender->gid) < 0 || fchmod(fd, 0700) < 0)
        pm_fail(error, "cannot give %s/%s to the sender: %m", spool->path, name);
    else
        return fd;
    close(fd);
    return -1;
}

int pm_spool_open(struct pm_spool *spool, const struct pm_config *config,
                  const struct pm_account *sender, struct pm_error *error)
{
    *spool = (struct pm_spool){config->slurm.spool, -1, -1, -1, config->slurm.spool_bytes};
    /* Files are readable so that a later sender_user can send them. The folders keep others out. */
    umask(022);
    if (mkdir(spool->path, 0755) < 0 && errno != EEXIST)
        return pm_fail(error, "cannot make the spool %s: %m", spool->path);
    int top = open(spool->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (top < 0)
        return pm_fail(error, "cannot open the spool %s: %m", spool->path);
    bool opened = (spool->queue = open_part(spool, top, PM_SPOOL_QUEUE, sender, error)) >= 0 &&
                  (spool->refused = open_part(spool, top, "refused", sender, error)) >= 0 &&
                  (spool->state = open_part(spool, top, "state", sender, error)) >= 0;
    close(top);
    if (!opened)
        pm_spool_close(spool);
    return opened ? 0 : -1;
}

void pm_spool_close(struct pm_spool *spool)
{
    int *parts[] = {&spool->queue, &spool->refused, &spool->state};

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (*parts[i] >= 0)
            close(*parts[i]);
        *parts[i] = -1;
    }
}

static int by_age(const void *left, const void *right)
{
    const struct pm_spool_entry *a = left, *b = right;

    return (a->written_unix_s > b->written_unix_s) - (a->written_unix_s < b->written_unix_s);
}

static void list_file(int folder, const char *name, struct pm_spool_list *list)
{
    struct stat file;

    if (fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(file.st_mode))
        return;
    if (*name == '.' && file.st_mtime < time(NULL) - ABANDONED_SECONDS)
        unlinkat(folder, name, 0); /* its writer was killed */
    char *copy = fnmatch("*.json", name, FNM_PERIOD) == 0 ? strdup(name) : NULL;
    if (!copy)
        return;
    list->entries[list->count] = (struct pm_spool_entry){
        copy,
        folder,
        strtoul(name, NULL, 10),
        ceil((double)file.st_size / BLOCK_BYTES) * BLOCK_BYTES,
        (double)file.st_mtim.tv_sec + (double)file.st_mtim.tv_nsec * 1e-9,
    };
    list->bytes += list->entries[list->count++].bytes;
}

int pm_spool_list(int folder, struct pm_spool_list *list, struct pm_error *error)
{
    struct dirent **names;
    int count = scandirat(folder, ".", &names, NULL, NULL);

    if (count < 0)
        return pm_fail(error, "cannot read the spool: %m");
    void *room = reallocarray(list->entries, list->count + count + 1, sizeof *list->entries);
    if (room)
        list->entries = room;
    for (int i = 0; i < count; i++) {
        if (room)
            list_file(folder, names[i]->d_name, list);
        free(names[i]);
    }
    free(names);
    if (!room)
        return pm_fail(error, "cannot read the spool: out of memory");
    qsort(list->entries, list->count, sizeof *list->entries, by_age);
    return 0;
}

void pm_spool_list_free(struct pm_spool_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->entries[i].name);
    free(list->entries);
    *list = (struct pm_spool_list){0};
}

int pm_spool_write(const struct pm_spool *spool, int folder, const char *name, const char *text,
                   struct pm_error *error)
{
    if (fchdir(folder) < 0)
        return pm_fail(error, "cannot enter the spool %s: %m", spool->path);
    if (pm_file_replace(name, text, strlen(text), 0644, error) < 0)
        return pm_fail(error, "in the spool %s: %s", spool->path, error->text);
    fsync(folder);
    return 0;
}

void pm_spool_reason_name(const char *name, char reason[NAME_MAX + 1])
{
    snprintf(reason, NAME_MAX + 1, "%.*s.reason", (int)(strlen(name) - strlen(".json")), name);
}

int pm_spool_refuse(const struct pm_spool *spool, const char *name, const char *reason,
                    struct pm_error *error)
{
    char beside[NAME_MAX + 1], line[1024];

    pm_spool_reason_name(name, beside);
    snprintf(line, sizeof line, "%s\n", reason);
    if (pm_spool_write(spool, spool->refused, beside, line, error) < 0)
        return -1;
    if (renameat(spool->queue, name, spool->refused, name) < 0)
        return pm_fail(error, "cannot set %s aside: %m", name);
    return 0;
}

int pm_spool_requeue(const struct pm_spool *spool, const char *name, struct pm_error *error)
{
    char beside[NAME_MAX + 1];

    if (renameat(spool->refused, name, spool->queue, name) < 0)
        return pm_fail(error, "cannot queue %s again: %m", name);
    pm_spool_reason_name(name, beside);
    unlinkat(spool->refused, beside, 0);
    return 0;
}

/* One user's reports: a stretch of the list, in the order in which they are dropped. */
struct share {
    const struct pm_spool_entry *next;
    double bytes;
};

static int by_user(const void *left, const void *right, void *context)
{
    const struct pm_spool_entry *a = left, *b = right;
    const struct pm_spool *spool = context;

    if (a->uid != b->uid)
        return a->uid < b->uid ? -1 : 1;
    if (a->folder != b->folder)
        return a->folder == spool->refused ? -1 : 1;
    return by_age(a, b);
}

static void drop(const struct pm_spool *spool, const struct pm_spool_entry *entry, int log)
{
    char beside[NAME_MAX + 1], date[32];
    time_t now = time(NULL);

    strftime(date, sizeof date, "%FT%TZ", gmtime(&now));
    dprintf(log, "%s dropped %s: the spool was full\n", date, entry->name);
    unlinkat(entry->folder, entry->name, 0);
    pm_spool_reason_name(entry->name, beside);
    unlinkat(spool->refused, beside, 0);
}

static int open_log(const struct pm_spool *spool)
{
    struct stat log;

    if (fstatat(spool->state, "dropped.log", &log, 0) == 0 && log.st_size > LOG_BYTES_MAX)
        renameat(spool->state, "dropped.log", spool->state, "dropped.log.old");
    return openat(spool->state, "dropped.log", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
}

static int drop_excess(const struct pm_spool *spool, struct pm_spool_list *list,
                       struct pm_error *error)
{
    if (!list->entries)
        return 0;
    struct share *shares = calloc(list->count + 1, sizeof *shares);
    size_t users = 0, dropped = 0;

    if (!shares)
        return pm_fail(error, "%m");
    qsort_r(list->entries, list->count, sizeof *list->entries, by_user, (void *)spool);
    for (size_t i = 0; i < list->count; i++) {
        if (i == 0 || list->entries[i].uid != list->entries[i - 1].uid)
            shares[users++].next = &list->entries[i];
        shares[users - 1].bytes += list->entries[i].bytes;
    }
    int log = open_log(spool);
    for (; users > 0 && list->bytes > spool->bytes_max; dropped++) {
        struct share *most = shares;
        for (size_t i = 1; i < users; i++)
            most = shares[i].bytes > most->bytes ? &shares[i] : most;
        drop(spool, most->next, log);
        most->bytes -= most->next->bytes;
        list->bytes -= most->next++->bytes;
    }
    if (log >= 0)
        close(log);
    free(shares);
    pm_warn("the spool is full, so %zu report%s dropped; %s/state/dropped.log names each", dropped,
            dropped == 1 ? " was" : "s were", spool->path);
    return 0;
}

int pm_spool_trim(const struct pm_spool *spool, struct pm_error *error)
{
    struct pm_spool_list list = {0};

    flock(spool->refused, LOCK_EX);
    int status = pm_spool_list(spool->refused, &list, error);
    if (status == 0)
        status = pm_spool_list(spool->queue, &list, error);
    if (status == 0 && list.bytes > spool->bytes_max)
        status = drop_excess(spool, &list, error);
    flock(spool->refused, LOCK_UN);
    pm_spool_list_free(&list);
    return status;
}
