#include "reporter/delivery/spool/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "reporter/base/file.h"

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

static int open_at(struct pm_spool *spool, const char *path, double bytes_max,
                   const struct pm_account *sender, struct pm_error *error)
{
    *spool = (struct pm_spool){.queue = -1, .refused = -1, .state = -1, .bytes_max = bytes_max};
    snprintf(spool->path, sizeof spool->path, "%s", path);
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

int pm_spool_open(struct pm_spool *spool, const struct pm_config *config,
                  const struct pm_account *sender, struct pm_error *error)
{
    return open_at(spool, config->slurm.spool, config->slurm.spool_bytes, sender, error);
}

/* A quarter of run-popmeter.mount, which running jobs need too. */
enum { RESERVE_BYTES_MAX = 64 << 20 };

static const char *reserve_path(const struct pm_config *config, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/" PM_SPOOL_RESERVE, config->slurm.run_dir);
    return path;
}

int pm_reserve_open(struct pm_spool *reserve, const struct pm_config *config,
                    const struct pm_account *sender, struct pm_error *error)
{
    char path[PATH_MAX];
    int status = open_at(reserve, reserve_path(config, path),
                         fmin(config->slurm.spool_bytes, RESERVE_BYTES_MAX), sender, error);

    reserve->is_reserve = true;
    return status;
}

/* Whether there is a reserve that can be trusted. In a run_dir that others can write to, any user
 * could have made it, with forged reports. */
static bool has_reserve(const struct pm_config *config)
{
    char path[PATH_MAX];
    struct stat run_dir;

    return lstat(config->slurm.run_dir, &run_dir) == 0 && run_dir.st_uid == geteuid() &&
           !(run_dir.st_mode & 022) && access(reserve_path(config, path), F_OK) == 0;
}

int pm_spool_open_with_reserve(struct pm_spool *spool, const struct pm_config *config,
                               const struct pm_account *sender, struct pm_error *error)
{
    struct pm_error cause;
    int status = pm_spool_open(spool, config, sender, error);

    if (!has_reserve(config))
        return status;
    struct pm_spool *reserve = status < 0 ? spool : malloc(sizeof *reserve);
    if (!reserve)
        return status;
    if (pm_reserve_open(reserve, config, sender, &cause) < 0) {
        pm_warn("%s", cause.text);
        if (reserve != spool)
            free(reserve);
        return status;
    }
    if (reserve != spool)
        spool->next = reserve;
    return 0;
}

void pm_spool_close(struct pm_spool *spool)
{
    int *parts[] = {&spool->queue, &spool->refused, &spool->state};

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (*parts[i] >= 0)
            close(*parts[i]);
        *parts[i] = -1;
    }
    if (spool->next)
        pm_spool_close(spool->next);
    free(spool->next);
    spool->next = NULL;
}

static int by_age(const void *left, const void *right)
{
    const struct pm_spool_entry *a = left, *b = right;

    return (a->written_unix_s > b->written_unix_s) - (a->written_unix_s < b->written_unix_s);
}

static void list_file(const struct pm_spool *spool, int folder, const char *name,
                      struct pm_spool_list *list)
{
    struct stat file;

    if (fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(file.st_mode))
        return;
    if (*name == '.' && file.st_mtime < time(NULL) - ABANDONED_SECONDS)
        unlinkat(folder, name, 0); /* its writer was killed */
    char *copy =
        fnmatch("*@(.json|" PM_SPOOL_RECORD_SUFFIX ")", name, FNM_PERIOD | FNM_EXTMATCH) == 0
            ? strdup(name)
            : NULL;
    if (!copy)
        return;
    list->entries[list->count] = (struct pm_spool_entry){
        copy,
        spool,
        folder,
        strtoul(name, NULL, 10),
        ceil((double)file.st_size / BLOCK_BYTES) * BLOCK_BYTES,
        (double)file.st_mtim.tv_sec + (double)file.st_mtim.tv_nsec * 1e-9,
    };
    list->bytes += list->entries[list->count++].bytes;
}

int pm_spool_list(const struct pm_spool *spool, int folder, struct pm_spool_list *list,
                  struct pm_error *error)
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
            list_file(spool, folder, names[i]->d_name, list);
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

bool pm_spool_is_record(const char *name)
{
    return fnmatch("*" PM_SPOOL_RECORD_SUFFIX, name, 0) == 0;
}

void pm_spool_reason_name(const char *name, char reason[NAME_MAX + 1])
{
    snprintf(reason, NAME_MAX + 1, "%.*s.reason", (int)(strrchr(name, '.') - name), name);
}

int pm_spool_refuse(const struct pm_spool *spool, const char *name, const char *reason,
                    struct pm_error *error)
{
    char beside[NAME_MAX + 1], line[1024];

    pm_spool_reason_name(name, beside);
    snprintf(line, sizeof line, "%s\n", reason);
    /* Even without its reason it must leave the queue, or it would hold up the others. */
    if (pm_spool_write(spool, spool->refused, beside, line, error) < 0)
        pm_warn("%s", error->text);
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

void pm_spool_log_drop(const struct pm_spool *spool, const char *name, const char *reason)
{
    char date[32];
    time_t now = time(NULL);
    struct stat file;

    if (fstatat(spool->state, "dropped.log", &file, 0) == 0 && file.st_size > LOG_BYTES_MAX)
        renameat(spool->state, "dropped.log", spool->state, "dropped.log.old");
    strftime(date, sizeof date, "%FT%TZ", gmtime(&now));
    int log = openat(spool->state, "dropped.log", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    if (log < 0 || dprintf(log, "%s dropped %s: %s\n", date, name, reason) < 0)
        pm_warn("%s is dropped, and %s/state/dropped.log cannot note it: %m", name, spool->path);
    if (log >= 0)
        close(log);
}

/* The files go first, which on a full disk makes room for the log. */
static void drop(const struct pm_spool *spool, const struct pm_spool_entry *entry)
{
    char beside[NAME_MAX + 1];

    unlinkat(entry->folder, entry->name, 0);
    pm_spool_reason_name(entry->name, beside);
    unlinkat(spool->refused, beside, 0);
    pm_spool_log_drop(spool, entry->name, "the spool was full");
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
    for (; users > 0 && list->bytes > spool->bytes_max; dropped++) {
        struct share *most = shares;
        for (size_t i = 1; i < users; i++)
            most = shares[i].bytes > most->bytes ? &shares[i] : most;
        drop(spool, most->next);
        most->bytes -= most->next->bytes;
        list->bytes -= most->next++->bytes;
    }
    free(shares);
    pm_warn("the spool is full, so %zu report%s dropped; %s/state/dropped.log names each", dropped,
            dropped == 1 ? " was" : "s were", spool->path);
    return 0;
}

int pm_spool_trim(const struct pm_spool *spool, struct pm_error *error)
{
    struct pm_spool_list list = {0};

    flock(spool->refused, LOCK_EX);
    int status = pm_spool_list(spool, spool->refused, &list, error);
    if (status == 0)
        status = pm_spool_list(spool, spool->queue, &list, error);
    if (status == 0 && list.bytes > spool->bytes_max)
        status = drop_excess(spool, &list, error);
    flock(spool->refused, LOCK_UN);
    pm_spool_list_free(&list);
    return status;
}
