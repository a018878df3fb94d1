#include "lib/pages/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/model/hash.h"

enum { READ = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, STAND_INS = 1000 };

static const char *base_or_default(const char *base)
{
    return base && *base ? base : "/dev/shm";
}

/* EPERM says that the name is taken by something that is not this user's alone. */
static int open_root(const char *path)
{
    struct stat info;
    int root = open(path, READ | O_DIRECTORY);

    if (root >= 0 && fstat(root, &info) == 0 && info.st_uid == geteuid() && !(info.st_mode & 077))
        return root;
    if (root >= 0)
        close(root);
    if (root >= 0 || errno == EACCES || errno == ELOOP || errno == ENOTDIR)
        errno = EPERM;
    return -1;
}

int pm_root_create(const char *base, uint64_t seed, char path[PATH_MAX])
{
    char suffix[24] = "";

    for (int i = 0; i <= STAND_INS; i++) {
        snprintf(path, PATH_MAX, "%s/popmeter-%u%s", base_or_default(base), geteuid(), suffix);
        if (mkdir(path, 0700) < 0 && errno != EEXIST)
            return -1;
        int root = open_root(path);
        if (root >= 0 || errno != EPERM)
            return root;
        snprintf(suffix, sizeof suffix, ".%016lx", pm_hash_number(seed, i));
    }
    return -1;
}

struct roots {
    const char *base;
    char pattern[40];
    void (*visit)(int root, const char *path, void *data);
    void *data;
};

static void visit_root(int folder, const char *name, void *data)
{
    const struct roots *roots = data;
    char path[PATH_MAX];

    (void)folder;
    if (fnmatch(roots->pattern, name, 0) != 0)
        return;
    snprintf(path, sizeof path, "%s/%s", roots->base, name);
    int root = open_root(path);
    if (root >= 0) {
        roots->visit(root, path, roots->data);
        close(root);
    }
}

void pm_roots_each(const char *base, void (*visit)(int root, const char *path, void *data),
                   void *data)
{
    struct roots roots = {.base = base_or_default(base), .visit = visit, .data = data};
    int folder = open(roots.base, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char name[32];

    if (folder < 0)
        return;
    /* The usual name is tried by itself, since a site's folder need not be readable. */
    snprintf(name, sizeof name, "popmeter-%u", geteuid());
    snprintf(roots.pattern, sizeof roots.pattern, "%s", name);
    visit_root(folder, name, &roots);
    snprintf(roots.pattern, sizeof roots.pattern, "%s.*", name);
    pm_folder_each(folder, visit_root, &roots);
    close(folder);
}

static bool is_locked(int fd)
{
    if (flock(fd, LOCK_SH | LOCK_NB) < 0)
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

bool pm_is_locked(int folder, const char *name)
{
    int fd = openat(folder, name, READ);

    if (fd < 0)
        return false;
    bool locked = is_locked(fd);
    close(fd);
    return locked;
}

bool pm_has_suffix(const char *name, const char *suffix)
{
    size_t length = strlen(name), ending = strlen(suffix);
    return length > ending && strcmp(name + length - ending, suffix) == 0;
}

int pm_folder_each(int folder, void (*visit)(int folder, const char *name, void *data), void *data)
{
    int own = openat(folder, ".", READ | O_DIRECTORY);
    DIR *listing = own < 0 ? NULL : fdopendir(own);

    if (!listing) {
        if (own >= 0)
            close(own);
        return -1;
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            visit(folder, entry->d_name, data);
    closedir(listing);
    return 0;
}

struct finds {
    struct find {
        const struct pm_page *page;
        int rank; /* copied, because a starting rank may change it during the sort */
        bool alive;
    } * all;
    int count, room, failure;
};

static void map_page(int folder, const char *name, void *data)
{
    struct finds *finds = data;
    struct stat info;
    struct pm_page *page = MAP_FAILED;

    if (!pm_has_suffix(name, ".page"))
        return;
    if (finds->count == finds->room) {
        struct find *grown = reallocarray(finds->all, 2 * finds->room + 8, sizeof *grown);
        if (!grown) {
            finds->failure = errno;
            return;
        }
        finds->all = grown;
        finds->room = 2 * finds->room + 8;
    }
    int fd = openat(folder, name, READ);
    if (fd < 0)
        return;
    if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size == sizeof *page)
        page = mmap(NULL, sizeof *page, PROT_READ, MAP_SHARED, fd, 0);
    if (page != MAP_FAILED && page->magic == PM_PAGE_MAGIC)
        finds->all[finds->count++] = (struct find){page, page->rank, is_locked(fd)};
    else if (page != MAP_FAILED)
        munmap(page, sizeof *page);
    close(fd);
}

static int by_rank(const void *a, const void *b)
{
    const struct find *x = a, *y = b;
    return (x->rank > y->rank) - (x->rank < y->rank);
}

int pm_pages_map(int folder, struct pm_page_set *set)
{
    struct finds finds = {0};
    int status = pm_folder_each(folder, map_page, &finds);

    *set = (struct pm_page_set){0, calloc(finds.count + 1, sizeof(void *)),
                                calloc(finds.count + 1, sizeof(bool))};
    if (finds.failure || !set->pages || !set->alive)
        status = -1;
    if (finds.count)
        qsort(finds.all, finds.count, sizeof *finds.all, by_rank);
    for (int i = 0; i < finds.count; i++) {
        if (status < 0) {
            munmap((void *)finds.all[i].page, sizeof(struct pm_page));
            continue;
        }
        set->pages[i] = finds.all[i].page;
        set->alive[i] = finds.all[i].alive;
        set->count++;
    }
    free(finds.all);
    if (status < 0)
        pm_pages_unmap(set);
    return status;
}

void pm_pages_unmap(struct pm_page_set *set)
{
    for (int i = 0; i < set->count; i++)
        munmap((void *)set->pages[i], sizeof(struct pm_page));
    free((void *)set->pages);
    free(set->alive);
    *set = (struct pm_page_set){0};
}

static void remove_file(int folder, const char *name, void *data)
{
    (void)data;
    unlinkat(folder, name, 0);
}

void pm_run_folder_remove(const char *path, const char *job_dir)
{
    char other[PATH_MAX];
    int folder = open(path, READ | O_DIRECTORY);

    if (folder >= 0) {
        pm_folder_each(folder, remove_file, NULL);
        close(folder);
    }
    if (rmdir(path) < 0 && errno != ENOENT)
        return;
    snprintf(other, sizeof other, PM_MARKER_FORMAT, job_dir, basename(path));
    if (*job_dir)
        unlink(other);
    snprintf(other, sizeof other, "%.*s", (int)(basename(path) - path), path);
    rmdir(other);
}
