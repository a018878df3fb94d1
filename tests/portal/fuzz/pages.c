/* Fuzzes all that reads counter pages, which a program's stray stores can damage.
 *
 *     pages FIRST COUNT BASE PAGE...
 *
 * The pages are the files of one ended run under BASE. Each case damages them, reads them as
 * `popmeter top` and the reporter do, and repairs them. It prints how many reports were valid. */
#include <fcntl.h>
#include <libgen.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "reporter/analysis/analysis.h"
#include "reporter/delivery/node/pages.h"
#include "reporter/report/report.h"
#include "reporter/top/sampler.h"
#include "reporter/top/snapshot.h"
#include "reporter/top/view.h"
#include "reporter/view/print.h"
#include "tests/portal/fuzz/damage.h"
#include "tests/portal/fuzz/use.h"

enum { PAGES_MAX = 8, WORDS = sizeof(struct pm_page) / sizeof(uint32_t) };

static struct victim {
    struct pm_page sound;
    uint32_t *words;
    uint32_t used[WORDS], used_count; /* the words that are not zero */
} victims[PAGES_MAX];

static void open_victim(struct victim *victim, const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC);

    /* The lock makes it the page of a living rank. */
    require(file >= 0 && flock(file, LOCK_EX) == 0, "a page opens", path);
    victim->words = mmap(NULL, sizeof victim->sound, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(victim->words != MAP_FAILED, "a page maps", path);
    memcpy(&victim->sound, victim->words, sizeof victim->sound);
    for (uint32_t i = 0; i < WORDS; i++)
        if (victim->words[i])
            victim->used[victim->used_count++] = i;
}

#define SPAN(from, to)                                                                             \
    {                                                                                              \
        offsetof(struct pm_page, from) / 4, offsetof(struct pm_page, to) / 4                       \
    }

/* Most of a page is empty, so the damage is aimed at what is in use and at what steers readers. */
static size_t aim(uint64_t *chance, const struct victim *victim)
{
    static const size_t spans[][2] = {SPAN(phase, run.output),
                                      SPAN(phase, run.executable),
                                      SPAN(ns_per_tick, marks[0].useful),
                                      SPAN(syncs_kept, syncs[4]),
                                      SPAN(module_count, modules),
                                      SPAN(regions, regions[4]),
                                      SPAN(lanes, lanes[0].sizes),
                                      SPAN(lanes[0].peers, lanes[0].counters),
                                      {0, WORDS}};
    const size_t *span = ONE_OF(chance, spans);

    if (below(chance, 3) == 0)
        return victim->used[below(chance, victim->used_count)] ^ below(chance, 2);
    return span[0] + below(chance, span[1] - span[0]);
}

static void damage(uint64_t *chance, struct victim *victim)
{
    damage_words(chance, victim->words, aim(chance, victim), WORDS);
}

static void watch(struct pm_sampler *sampler)
{
    json_t *parts = pm_sampler_take(sampler), *snapshot = pm_snapshot_create(parts);
    struct pm_canvas canvas = {.out = nowhere(), .width = 80, .height = SIZE_MAX, .line_end = "\n"};

    pm_view_draw(&canvas, &(struct pm_view){.all_regions = true}, snapshot);
    pm_snapshot_print_prometheus(nowhere(), snapshot);
    json_decref(snapshot);
    json_decref(parts);
}

/* From copies on the heap, where a sanitizer sees a read beside a page. */
static bool report_on(const struct pm_run *mapped)
{
    const struct pm_page *copies[PAGES_MAX];
    struct pm_run run = *mapped;
    struct pm_error error = {""};

    for (int i = 0; i < run.set.count; i++) {
        void *copy = aligned_alloc(_Alignof(struct pm_page), sizeof(struct pm_page));

        require(copy != NULL, "there is memory", "");
        copies[i] = memcpy(copy, run.set.pages[i], sizeof(struct pm_page));
    }
    run.set.pages = copies;

    json_t *report = pm_run_report(&run, NULL);
    bool valid = report && pm_report_validate(report, &error) == 0;
    if (valid) {
        use_report(report);
    } else if (report) {
        /* Absurd figures are refused by whoever loads the report. The reporter still writes it. */
        pm_report_conclude(report, NULL);
        pm_report_print_box(nowhere(), report);
        free(pm_report_dump(report));
    }
    json_decref(report);
    for (int i = 0; i < run.set.count; i++)
        free((void *)copies[i]);
    return valid;
}

int main(int argc, char **argv)
{
    int pages = argc - 4;
    long reports = 0;

    require(pages > 0 && pages <= PAGES_MAX, "usage", "pages FIRST COUNT BASE PAGE...");
    for (int i = 0; i < pages; i++)
        open_victim(&victims[i], argv[4 + i]);

    const char *folder = dirname(argv[4]);
    uint64_t first = strtoull(argv[1], NULL, 10), count = strtoull(argv[2], NULL, 10);
    for (uint64_t seed = first; seed < first + count; seed++) {
        struct pm_sampler *sampler = pm_sampler_create(argv[3], NULL, 1);
        uint64_t chance = seed;

        begin_case(seed);
        watch(sampler);
        for (int changes = 1 << below(&chance, 6); changes > 0; changes--)
            damage(&chance, &victims[below(&chance, pages)]);
        watch(sampler);
        pm_sampler_destroy(sampler);

        struct pm_run *run = pm_run_open(folder);
        reports += run && report_on(run);
        pm_runs_free(run);
        for (int i = 0; i < pages; i++)
            memcpy(victims[i].words, &victims[i].sound, sizeof victims[i].sound);
    }
    printf("%ld\n", reports);
    return 0;
}
