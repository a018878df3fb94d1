#include "lib/monitor/run/run_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/model/hash.h"

enum { ATTEMPTS = 20 };

static void close_keeping_errno(int fd)
{
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
}

static void update_path(struct pm_run_folder *f)
{
    snprintf(f->path, sizeof f->path, "%s/%s", f->root, f->name);
}

static int make_folder(struct pm_run_folder *f)
{
    int root = pm_root_create(f->base, f->root_seed, f->root), folder = -1;

    update_path(f);
    if (root >= 0 && (mkdirat(root, f->name, 0700) == 0 || errno == EEXIST))
        folder = openat(root, f->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    close_keeping_errno(root);
    return folder;
}

int pm_run_folder_open(struct pm_run_folder *f, bool create)
{
    struct stat info;
    int folder = open(f->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    /* If the root has been removed, another user may have taken its name. */
    if (folder >= 0 && (fstat(folder, &info) < 0 || info.st_uid != geteuid())) {
        close(folder);
        folder = -1;
        errno = ENOENT;
    }
    /* Another process removes the root if it finds it empty, so this can take several tries. */
    for (int i = 0; create && folder < 0 && i < ATTEMPTS && (i == 0 || errno == ENOENT); i++)
        folder = make_folder(f);
    return folder;
}

/* Checks `ulimit -f` first, since exceeding it would kill the program with SIGXFSZ. */
static int create_file(int folder, const char *name, size_t size)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
        errno = EFBIG;
        return -1;
    }
    return openat(folder, name, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
}

int pm_run_folder_write(int folder, const char *name, const void *data, size_t size)
{
    int fd = create_file(folder, name, size);

    if (fd < 0)
        return -1;
    errno = ENOSPC; /* the cause of a short write */
    bool whole = write(fd, data, size) == (ssize_t)size;
    close_keeping_errno(fd);
    if (!whole)
        unlinkat(folder, name, 0);
    return whole ? 0 : -1;
}

/* The lock shows readers that the rank is alive: the mapping holds it until the process ends. */
static struct pm_page *map_new_file(int folder, const char *name)
{
    struct pm_page *page = MAP_FAILED;
    int fd = create_file(folder, name, sizeof *page);

    if (fd < 0)
        return NULL;
    /* With its blocks allocated, a file system that fills up later cannot raise SIGBUS. */
    if (flock(fd, LOCK_EX) == 0) {
        while ((errno = posix_fallocate(fd, 0, sizeof *page)) == EINTR)
            continue;
        if (errno == 0)
            page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    }
    close_keeping_errno(fd);
    return page == MAP_FAILED ? NULL : page;
}

static void remove_own_file(const struct pm_run_folder *f, const char *suffix)
{
    char path[sizeof f->path + 32];

    snprintf(path, sizeof path, "%s/%d.%s", f->path, getpid(), suffix);
    unlink(path);
    rmdir(f->path);
    rmdir(f->root);
}

static struct pm_page *publish_page(struct pm_run_folder *f, const struct pm_run_info *run)
{
    char draft[32], name[32];
    struct stat info;
    int folder = make_folder(f);

    if (folder < 0)
        return NULL;
    f->inode = fstat(folder, &info) == 0 ? info.st_ino : 0;
    snprintf(draft, sizeof draft, "%d.new", getpid());
    snprintf(name, sizeof name, "%d.page", getpid());
    struct pm_page *page = map_new_file(folder, draft);
    if (page) {
        page->run = *run;
        page->rank = run->launcher_rank;
        page->pid = getpid();
        page->failed = page->passive = f->passive;
        gethostname(page->host, PM_HOST - 1);
        page->magic = PM_PAGE_MAGIC;
    }
    if (!page || renameat(folder, draft, folder, name) < 0) {
        int cause = errno;
        if (page)
            munmap(page, sizeof *page);
        page = NULL;
        remove_own_file(f, "new");
        errno = cause;
    }
    close_keeping_errno(folder);
    return page;
}

void pm_page_remove(struct pm_run_folder *f)
{
    if (!f->page)
        return;
    remove_own_file(f, "page");
    munmap(f->page, sizeof *f->page);
    f->page = NULL;
}

static const char *create_in_folder(struct pm_run_folder *f, const struct pm_run_info *run)
{
    /* Another process removes a folder that it finds empty, so this can take several tries. */
    for (int i = 0; i < ATTEMPTS; i++)
        if ((f->page = publish_page(f, run)) || errno != ENOENT)
            break;
    if (f->page)
        return NULL;
    int cause = errno;
    snprintf(f->error, sizeof f->error, "the counters cannot be kept in %s: %s", f->root,
             cause == EPERM ? "it is not this user's alone" : strerror(cause));
    errno = cause;
    return f->error;
}

const char *pm_page_create(struct pm_run_folder *f, const struct pm_run_info *run)
{
    char host[PM_HOST] = "";

    pm_page_remove(f);
    /* The supervisor's secret keeps other users from guessing the name of a fallback root. */
    f->root_seed = pm_hash_text(run->launch, run->supervisor, sizeof run->supervisor);
    gethostname(host, sizeof host - 1);
    snprintf(f->name, sizeof f->name, "%s-%016lx", host, run->launch ^ run->starter);
    for (char *c = f->name; *c; c++)
        if (*c == '/' || *c == '.')
            *c = '_';
    return create_in_folder(f, run);
}

/* Each rank tries the same rename, and the first one succeeds. */
const char *pm_run_folder_rename(struct pm_run_folder *f, const struct pm_run_info *run)
{
    char path[sizeof f->path + 32];
    size_t length = strlen(f->name);

    memcpy(path, f->path, sizeof f->path);
    snprintf(f->name + length, sizeof f->name - length, ".%lx", f->inode);
    update_path(f);
    rename(path, f->path);
    snprintf(path, sizeof path, "%s/%d.page", f->path, getpid());
    if (access(path, F_OK) == 0)
        return NULL;
    munmap(f->page, sizeof *f->page);
    return create_in_folder(f, run);
}

void pm_run_folder_map(struct pm_run_folder *f, struct pm_page_set *set)
{
    int folder = pm_run_folder_open(f, false);

    *set = (struct pm_page_set){0};
    if (folder >= 0) {
        pm_pages_map(folder, set);
        close(folder);
    }
}

void pm_page_detach(struct pm_run_folder *f)
{
    if (f->page)
        (void)!mmap(f->page, sizeof *f->page, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}
