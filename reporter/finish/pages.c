#include "reporter/finish/pages.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/model/calls.h"
#include "lib/model/clock.h"
#include "lib/model/hash.h"
#include "reporter/finish/render.h"
#include "reporter/report/json.h"
#include "reporter/report/standing.h"

enum { ABANDONED_S = 600 };

static int open_root(const char *base, char path[PATH_MAX])
{
    return pm_root_open(base ? base : getenv("POPMETER_PAGE_DIR"), false, path);
}

#define END_TEXT(array) (array)[sizeof(array) - 1] = 0

static void describe(struct pm_run *run)
{
    const struct pm_page *lowest = run->set.pages[0];
    struct pm_run_info *info = &run->info;

    *info = lowest->run;
    for (int i = 0; i < run->set.count; i++) {
        run->alive |= run->set.alive[i];
        if (!run->measured && pm_page_is_measured(run->set.pages[i])) {
            run->measured = true;
            *info = run->set.pages[i]->run;
        }
    }
    END_TEXT(info->executable), END_TEXT(info->job), END_TEXT(info->step);
    END_TEXT(info->output), END_TEXT(info->handover), END_TEXT(info->trace);

    /* The nodes of a run have only the launch in common. On one node, more can tell runs apart. */
    run->id = info->launch;
    if (info->local_tasks >= info->world_size || run->set.count >= info->world_size)
        run->id = pm_hash_text(pm_hash_number(run->id, lowest->pid), lowest->host, PM_HOST);
}

struct pm_run *pm_run_open(const char *path)
{
    struct pm_run *run = calloc(1, sizeof *run);

    if (!run)
        return NULL;
    snprintf(run->path, sizeof run->path, "%s", path);
    run->folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (run->folder < 0 || pm_pages_map(run->folder, &run->set) < 0 || run->set.count == 0) {
        pm_runs_free(run);
        return NULL;
    }
    describe(run);
    return run;
}

void pm_runs_free(struct pm_run *run)
{
    for (struct pm_run *next; run; run = next) {
        next = run->next;
        pm_pages_unmap(&run->set);
        if (run->folder >= 0)
            close(run->folder);
        free(run);
    }
}

struct listing {
    char root[PATH_MAX];
    struct pm_run *runs;
};

static struct pm_run *open_in(const char *root, const char *name)
{
    char path[PATH_MAX + NAME_MAX + 2];

    snprintf(path, sizeof path, "%s/%s", root, name);
    return pm_run_open(path);
}

static void list_run(int root, const char *name, void *data)
{
    struct listing *listing = data;
    struct pm_run *run = open_in(listing->root, name), **place = &listing->runs;

    (void)root;
    if (!run)
        return;
    while (*place && (*place)->info.started_ns <= run->info.started_ns)
        place = &(*place)->next;
    run->next = *place;
    *place = run;
}

struct pm_run *pm_runs_list(const char *base)
{
    struct listing listing = {.runs = NULL};
    int root = open_root(base, listing.root);

    if (root >= 0) {
        pm_folder_each(root, list_run, &listing);
        close(root);
    }
    return listing.runs;
}

uint64_t pm_run_now(const struct pm_run *run)
{
    return pm_clock_read(run->info.clock);
}

static bool needs_stamp(const struct pm_page *page)
{
    return pm_page_is_measured(page) && page->phase == PM_RUNNING && !page->ended;
}

static struct pm_page *map_page(int folder, const char *name, bool writable)
{
    struct pm_page *page = MAP_FAILED;
    struct stat info;
    int fd = openat(folder, name, (writable ? O_RDWR : O_RDONLY) | O_NOFOLLOW | O_CLOEXEC);

    if (fd >= 0 && fstat(fd, &info) == 0 && info.st_size == sizeof *page)
        page = mmap(NULL, sizeof *page, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
    if (fd >= 0)
        close(fd);
    return page == MAP_FAILED ? NULL : page;
}

void pm_page_stamp(int folder, const char *name, double seconds_ago)
{
    /* Opening it for writing wakes those who watch for deaths, so look first. */
    struct pm_page *page = map_page(folder, name, false);
    bool needed = page && page->magic == PM_PAGE_MAGIC && needs_stamp(page);

    if (page)
        munmap(page, sizeof *page);
    page = needed ? map_page(folder, name, true) : NULL;
    if (!page)
        return;
    uint64_t now = pm_clock_read(page->run.clock), entered = page->lanes[0].entered;
    double ago = seconds_ago * 1e9 / page->ns_per_tick;
    uint64_t end = ago > 0 && ago < (double)now ? now - (uint64_t)ago : now;
    page->ended = end > entered ? end : entered;
    munmap(page, sizeof *page);
}

void pm_run_stamp(const struct pm_run *run, int task, double seconds_ago)
{
    char name[32];

    for (int i = 0; i < run->set.count; i++) {
        const struct pm_page *page = run->set.pages[i];
        snprintf(name, sizeof name, "%d.page", page->pid);
        if (!run->set.alive[i] && needs_stamp(page) &&
            (task < 0 || page->run.launcher_rank == task))
            pm_page_stamp(run->folder, name, seconds_ago);
    }
}

static bool read_reduction(const struct pm_run *run, struct pm_summary *summary)
{
    int fd = openat(run->folder, PM_SUMMARY_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0)
        return false;
    bool whole = read(fd, summary, sizeof *summary) == sizeof *summary;
    close(fd);
    if (!whole)
        memset(summary, 0, sizeof *summary);
    return whole;
}

static void summarize(const struct pm_run *run, struct pm_summary *summary)
{
    uint64_t now = pm_run_now(run);
    double longest = 0;

    for (int i = 0; i < run->set.count; i++)
        if (pm_page_is_measured(run->set.pages[i]) &&
            pm_page_elapsed(run->set.pages[i], now) > longest)
            longest = pm_page_elapsed(run->set.pages[i], now);
    pm_summary_add_node(summary, run->set.pages, run->set.count, now, longest);
}

/* Past PM_RANK_ROWS the summary has only groups, but the pages still tell where each rank stands.
 */
static void attach_standing(const struct pm_run *run, json_t *report)
{
    json_t *ranks = json_array();

    for (int i = 0; i < run->set.count; i++) {
        const struct pm_page *page = run->set.pages[i];
        if (!pm_page_is_measured(page))
            continue;
        struct pm_position at = pm_page_position(page, pm_run_now(run));
        bool finished = page->phase == PM_FINISHED, inside = !finished && at.call >= 0;
        const char *state = finished ? "finished" : page->ended ? "ended" : "running";
        double seconds = inside ? (double)at.ticks * page->ns_per_tick * 1e-9 : NAN;
        json_array_append_new(ranks, json_pack("{si ss ss? so}", "rank", page->rank, "state", state,
                                               "call", inside ? pm_call_name(at.call) : NULL,
                                               "call_s", pm_json_real(seconds)));
    }
    pm_standing_attach(report, ranks);
    json_decref(ranks);
}

json_t *pm_run_report(const struct pm_run *run, struct pm_namer *namer)
{
    struct pm_summary *summary = run->measured ? calloc(1, sizeof *summary) : NULL;
    json_t *report = NULL;

    if (summary && !read_reduction(run, summary))
        summarize(run, summary);
    if (summary && summary->totals.nodes > 0)
        report = pm_render_report(summary, run->id, namer);
    if (report && summary->totals.nodes == 1 && run->info.world_size > PM_RANK_ROWS)
        attach_standing(run, report);
    free(summary);
    return report;
}

void pm_run_remove(const struct pm_run *run)
{
    pm_folder_remove(AT_FDCWD, run->path);
}

static bool is_old(int root, const char *name)
{
    struct stat info;
    return fstatat(root, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
           info.st_mtime < time(NULL) - ABANDONED_S;
}

static void note_lock(int folder, const char *name, void *locked)
{
    *(bool *)locked |= pm_is_locked(folder, name);
}

static bool has_locked_file(int root, const char *name)
{
    int folder = openat(root, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool locked = false;

    if (folder >= 0) {
        pm_folder_each(folder, note_lock, &locked);
        close(folder);
    }
    return locked;
}

static void sweep_one(int root, const char *name, void *root_path)
{
    if (pm_has_suffix(name, ".supervisor")) {
        if (!pm_is_locked(root, name))
            unlinkat(root, name, 0);
        return;
    }
    if (has_locked_file(root, name))
        return;
    /* Without a page that we can read, it may belong to a rank that is just making one. A hand-over
     * folder says that Slurm's plugin will come, for as long as it exists. */
    struct pm_run *run = open_in(root_path, name);
    if (run ? !run->alive && !pm_supervisor_is_alive(root, run->info.supervisor) &&
                  access(run->info.handover, F_OK) < 0
            : is_old(root, name))
        pm_folder_remove(root, name);
    pm_runs_free(run);
}

void pm_runs_sweep(const char *base)
{
    char path[PATH_MAX];
    int root = open_root(base, path);

    if (root < 0)
        return;
    pm_folder_each(root, sweep_one, path);
    close(root);
    rmdir(path);
}
