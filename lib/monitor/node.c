#include "lib/monitor/node.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/monitor/launch.h"
#include "lib/monitor/reporter.h"

enum { ATTEMPTS = 20 };
static char base[PATH_MAX], root_path[PATH_MAX], folder_name[PM_HOST + 24];

static int open_root(bool create)
{
    return pm_root_open(base, create, root_path);
}

static void close_keeping_errno(int fd)
{
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
}

static int open_folder(bool create)
{
    int root = open_root(create), folder = -1;

    if (root >= 0 && (!create || mkdirat(root, folder_name, 0700) == 0 || errno == EEXIST))
        folder = openat(root, folder_name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    close_keeping_errno(root);
    return folder;
}

int pm_run_folder_open(void)
{
    return pm_rank.page ? open_folder(false) : -1;
}

/* The mapping keeps the lock, which ends with the process however that comes. */
static struct pm_page *map_new_file(int folder, const char *name)
{
    struct pm_page *page = MAP_FAILED;
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof *page) {
        errno = EFBIG; /* trying would raise SIGXFSZ */
        return NULL;
    }
    int fd = openat(folder, name, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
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

static void remove_own_file(const char *suffix)
{
    char path[PATH_MAX + 128];

    snprintf(path, sizeof path, "%s/%s/%d.%s", root_path, folder_name, getpid(), suffix);
    unlink(path);
    *strrchr(path, '/') = 0;
    rmdir(path);
    rmdir(root_path);
}

static struct pm_page *publish_page(const struct pm_run_info *run, const char *host)
{
    char draft[32], name[32];
    int folder = open_folder(true);

    if (folder < 0)
        return NULL;
    snprintf(draft, sizeof draft, "%d.new", getpid());
    snprintf(name, sizeof name, "%d.page", getpid());
    struct pm_page *page = map_new_file(folder, draft);
    if (page) {
        page->run = *run;
        page->rank = run->launcher_rank;
        page->pid = getpid();
        memcpy(page->host, host, PM_HOST);
        page->magic = PM_PAGE_MAGIC;
    }
    if (!page || renameat(folder, draft, folder, name) < 0) {
        int cause = errno;
        if (page)
            munmap(page, sizeof *page);
        page = NULL;
        remove_own_file("new");
        errno = cause;
    }
    close_keeping_errno(folder);
    return page;
}

const char *pm_page_create(const struct pm_run_info *run)
{
    static char reason[PATH_MAX + 128];
    char host[PM_HOST] = "";

    if (pm_rank.page) {
        remove_own_file("page");
        munmap(pm_rank.page, sizeof *pm_rank.page);
        pm_rank.page = NULL;
    }
    pm_setting_path("POPMETER_PAGE_DIR", base, sizeof base - 32);
    gethostname(host, sizeof host - 1);
    snprintf(folder_name, sizeof folder_name, "%s-%016lx", host, run->launch);
    for (char *c = folder_name; *c; c++)
        if (*c == '/' || *c == '.')
            *c = '_';

    /* Whoever finds one of the folders empty removes it, perhaps under our hands. */
    for (int i = 0; i < ATTEMPTS; i++)
        if ((pm_rank.page = publish_page(run, host)) || errno != ENOENT)
            break;
    if (pm_rank.page)
        return NULL;
    snprintf(reason, sizeof reason, "the counters cannot be kept in %s: %s", root_path,
             errno == EPERM ? "it is not this user's alone" : strerror(errno));
    return reason;
}

static void map_node(struct pm_page_set *set)
{
    int folder = pm_run_folder_open();

    *set = (struct pm_page_set){0};
    if (folder >= 0) {
        pm_pages_map(folder, set);
        close(folder);
    }
}

int pm_roll_call(void)
{
    struct pm_page_set set;
    int present = 0;

    map_node(&set);
    for (int i = 0; i < set.count; i++)
        present += set.alive[i] || set.pages[i]->released;
    pm_pages_unmap(&set);
    return present;
}

/* Pages are made before MPI_Init, which no rank leaves until all have entered it. So from then on
 * the set does not grow. */
static struct pm_page_set node;

static void map_node_for_good(void)
{
    map_node(&node);
}

int pm_node_pages(const struct pm_page *const **pages)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, map_node_for_good);
    *pages = node.pages;
    return node.count;
}

bool pm_node_is_complete(void)
{
    const struct pm_page *const *pages;
    return pm_node_pages(&pages) >= pm_rank.page->run.local_tasks;
}

static void report_and_remove(int root, const char *name, bool has_report)
{
    const struct pm_run_info *run = &pm_rank.page->run;
    char path[PATH_MAX + 128];

    if (has_report && pm_supervisor_is_alive(root, run->supervisor))
        return;
    snprintf(path, sizeof path, "%s/%s", root_path, name);
    /* After a failure, Slurm's plugin can try again when the step ends. */
    if (has_report && !pm_run_reporter(path) && *run->handover)
        return;
    pm_folder_remove(root, name);
    rmdir(root_path);
}

void pm_page_release(void)
{
    struct pm_page_set set;
    bool last = true, measured = false, has_rank_zero = false;
    char ended[sizeof folder_name + 16];

    pm_rank.page->released = true;
    map_node(&set);
    for (int i = 0; i < set.count; i++) {
        last &= set.pages[i]->released || !set.alive[i];
        measured |= set.pages[i]->phase != PM_STARTING;
        has_rank_zero |= set.pages[i]->rank == 0;
    }
    pm_pages_unmap(&set);

    /* Several ranks may find themselves last. Only one of them can rename the folder. */
    int root = last ? open_root(false) : -1;
    snprintf(ended, sizeof ended, "%s.%d", folder_name, getpid());
    if (root >= 0 && renameat(root, folder_name, root, ended) == 0)
        report_and_remove(root, ended, measured && (has_rank_zero || !pm_rank.page->reduced));
    close_keeping_errno(root);
}

void pm_page_disown(void)
{
    if (pm_rank.page)
        (void)!mmap(pm_rank.page, sizeof *pm_rank.page, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}
