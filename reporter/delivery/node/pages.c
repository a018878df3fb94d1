#include "reporter/delivery/node/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/model/calls.h"
#include "lib/model/clock.h"
#include "lib/model/hash.h"
#include "lib/pages/suspensions.h"
#include "reporter/base/json.h"
#include "reporter/base/seconds.h"
#include "reporter/delivery/node/live.h"
#include "reporter/report/render.h"
#include "reporter/report/standing.h"

enum { ABANDONED_S = 600, CLAIM_PAUSE_US = 5000 };

static const char *base_or_setting(const char *base)
{
    return base ? base : getenv("POPMETER_PAGE_DIR");
}

static bool is_on_one_node(const struct pm_run *run)
{
    return run->info.local_tasks >= run->info.world_size || run->set.count >= run->info.world_size;
}

/* Until the ranks have left MPI_Init, only the leader's page is sure to describe the run. */
static const struct pm_page *leader_or_lowest(const struct pm_page_set *set)
{
    for (int i = 0; i < set->count; i++)
        if (set->pages[i]->leader == set->pages[i]->pid)
            return set->pages[i];
    return set->pages[0];
}

#define END_TEXT(array) (array)[sizeof(array) - 1] = 0

static void describe(struct pm_run *run)
{
    const struct pm_page *lowest = run->set.pages[0];
    struct pm_run_info *info = &run->info;

    *info = leader_or_lowest(&run->set)->run;
    for (int i = 0; i < run->set.count; i++) {
        run->alive |= run->set.alive[i];
        if (!run->measured && pm_page_is_measured(run->set.pages[i])) {
            run->measured = true;
            *info = run->set.pages[i]->run;
        }
    }
    END_TEXT(info->executable), END_TEXT(info->job), END_TEXT(info->step);
    END_TEXT(info->output), END_TEXT(info->handover), END_TEXT(info->trace);
    END_TEXT(info->job_dir), END_TEXT(info->supervisor);
    END_TEXT(info->box), END_TEXT(info->min_seconds);

    /* All nodes must arrive at one id, and they share only the launch. A run on one node can add
     * its pid and host, in case a launcher reuses names. A launch without a name must, and its run
     * has the id of the node that reports it. */
    run->id = info->launch;
    run->node =
        pm_hash_text(pm_hash_number(0, leader_or_lowest(&run->set)->pid), lowest->host, PM_HOST);
    if (is_on_one_node(run) || info->starter)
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
    const char *root;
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

static void list_root(int root, const char *path, void *data)
{
    ((struct listing *)data)->root = path;
    pm_folder_each(root, list_run, data);
}

struct pm_run *pm_runs_list(const char *base)
{
    struct listing listing = {0};

    pm_roots_each(base_or_setting(base), list_root, &listing);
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

/* Without `writable`, stores go to a private copy. */
static struct pm_page *map_page(int folder, const char *name, bool writable)
{
    struct pm_page *page = MAP_FAILED;
    struct stat info;
    int fd = openat(folder, name, (writable ? O_RDWR : O_RDONLY) | O_NOFOLLOW | O_CLOEXEC);

    if (fd >= 0 && fstat(fd, &info) == 0 && info.st_size == sizeof *page)
        page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, writable ? MAP_SHARED : MAP_PRIVATE,
                    fd, 0);
    if (fd >= 0)
        close(fd);
    return page == MAP_FAILED ? NULL : page;
}

void pm_page_stamp(int folder, const char *name, double seconds_ago)
{
    /* Check first: closing a file that was open for writing wakes the watcher. */
    struct pm_page *page = map_page(folder, name, false);
    bool needed = page && page->magic == PM_PAGE_MAGIC && needs_stamp(page);

    if (page)
        munmap(page, sizeof *page);
    page = needed ? map_page(folder, name, true) : NULL;
    if (!page)
        return;
    uint64_t now = pm_clock_read(page->run.clock),
             entered = page->lanes[pm_page_lead(page)].entered;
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

void pm_run_cut_suspensions(const struct pm_run *run, int index, uint64_t now)
{
    const struct pm_page *page = run->set.pages[index];
    const struct pm_suspensions *log = page->phase == PM_RUNNING ? pm_suspensions_map(page) : NULL;
    uint64_t until = page->ended ? page->ended : now;
    struct pm_page *copy = NULL;
    char name[32];

    snprintf(name, sizeof name, "%d.page", page->pid);
    if (log && (pm_uncut_elapsed(log, page, until) ||
                pm_uncut_call(log, page, &page->lanes[pm_page_lead(page)], until)))
        copy = map_page(run->folder, name, false);
    if (copy) {
        pm_cut_elapsed(log, copy, until);
        pm_cut_call(log, copy, &copy->lanes[pm_page_lead(copy)], until);
        if (mremap(copy, sizeof *copy, sizeof *copy, MREMAP_MAYMOVE | MREMAP_FIXED, page) != page)
            munmap(copy, sizeof *copy);
    }
    pm_suspensions_unmap(log);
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
    struct pm_activity *activities = calloc(run->set.count, sizeof *activities);

    for (int i = 0; i < run->set.count; i++) {
        pm_run_cut_suspensions(run, i, now);
        if (activities && pm_page_is_measured(run->set.pages[i]))
            pm_live_activity(run->set.pages[i], run->set.alive[i], now, &activities[i]);
        if (pm_page_is_measured(run->set.pages[i]) &&
            pm_page_elapsed(run->set.pages[i], now) > longest)
            longest = pm_page_elapsed(run->set.pages[i], now);
    }
    pm_summary_add_live_node(summary, run->set.pages, activities, run->set.count, now, longest);
    free(activities);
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

struct pm_summary *pm_run_summarize(const struct pm_run *run, bool *whole)
{
    struct pm_summary *summary = run->measured ? calloc(1, sizeof *summary) : NULL;
    bool reduced = summary && read_reduction(run, summary);

    *whole = reduced || is_on_one_node(run);
    if (summary && !reduced)
        summarize(run, summary);
    if (summary && summary->totals.nodes > 0)
        return summary;
    free(summary);
    return NULL;
}

json_t *pm_run_render(const struct pm_run *run, const struct pm_summary *summary,
                      struct pm_namer *namer)
{
    json_t *report = pm_render_report(summary, run->id, namer);

    if (report && summary->totals.nodes == 1 && run->info.world_size > PM_RANK_ROWS)
        attach_standing(run, report);
    return report;
}

json_t *pm_run_report(const struct pm_run *run, struct pm_namer *namer)
{
    bool whole;
    struct pm_summary *summary = pm_run_summarize(run, &whole);
    json_t *report = summary ? pm_run_render(run, summary, namer) : NULL;

    free(summary);
    return report;
}

bool pm_run_is_over(const struct pm_run *run)
{
    for (int i = 0; i < run->set.count; i++)
        if (run->set.pages[i]->ending == PM_NODE_REPORTED)
            return true;
    return !run->alive;
}

bool pm_run_claim(const struct pm_run *run, double deadline)
{
    struct stat folder;

    while (flock(run->folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (pm_monotonic_seconds() > deadline)
            return false;
        usleep(CLAIM_PAUSE_US);
    }
    return stat(run->path, &folder) == 0;
}

void pm_run_remove(const struct pm_run *run)
{
    pm_run_folder_remove(run->path, run->info.job_dir);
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

/* Whether a dead run's watcher or `popmeter run` may yet report it. The first sweep that finds it
 * leaves a file, and they have ABANDONED_S from then. */
static bool supervisor_may_come(const struct pm_run *run)
{
    return pm_supervisor_is(run->info.supervisor, PM_SUPERVISOR_RUN) &&
           (mknodat(run->folder, "dead", S_IFREG | 0600, 0) == 0 || !is_old(run->folder, "dead"));
}

static void sweep_one(int root, const char *name, void *root_path)
{
    char path[PATH_MAX + NAME_MAX + 2];

    if (has_locked_file(root, name))
        return;
    /* A folder with no readable page may be that of a rank that is starting, so it must be old. A
     * run whose job's folder still exists is left to Slurm's plugin. */
    snprintf(path, sizeof path, "%s/%s", (const char *)root_path, name);
    struct pm_run *run = pm_run_open(path);
    if (run ? !run->alive && access(run->info.job_dir, F_OK) < 0 && !supervisor_may_come(run) &&
                  pm_run_claim(run, 0)
            : is_old(root, name))
        pm_run_folder_remove(path, "");
    pm_runs_free(run);
}

static void sweep_root(int root, const char *path, void *data)
{
    (void)data;
    pm_folder_each(root, sweep_one, (void *)path);
    rmdir(path);
}

void pm_runs_sweep(const char *base)
{
    pm_roots_each(base_or_setting(base), sweep_root, NULL);
}

static void put_field(FILE *out, char letter, const struct pm_path_fields *fields)
{
    if (letter == 'j' || letter == 's') {
        const char *value = letter == 'j' ? fields->job : fields->step;
        fputs(value && *value ? value : "0", out);
    } else if (letter == 'h') {
        fprintf(out, "%.*s", PM_HOST, fields->host);
    } else if (letter == 'p') {
        fprintf(out, "%d", fields->pid);
    } else {
        fprintf(out, letter == '%' ? "%c" : "%%%c", letter);
    }
}

char *pm_path_expand(const char *pattern, const struct pm_path_fields *fields)
{
    char *path = NULL;
    size_t size;
    FILE *out = open_memstream(&path, &size);

    if (!out)
        return NULL;
    for (const char *c = pattern; *c; c++) {
        if (*c == '%' && c[1])
            put_field(out, *++c, fields);
        else
            fputc(*c, out);
    }
    fclose(out);
    return path;
}

char *pm_run_expand_path(const char *pattern, const struct pm_run *run)
{
    const struct pm_page *page = run->set.pages[0];

    return pm_path_expand(
        pattern, &(struct pm_path_fields){run->info.job, run->info.step, page->host, page->pid});
}
