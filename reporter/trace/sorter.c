/* An external merge sort: sorted runs go into one file, and are merged through the same memory. */
#include "reporter/trace/sorter.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "reporter/trace/heap.h"
#include "reporter/trace/memory.h"
#include "reporter/trace/progress.h"

enum { RUN = 1 << 17, PROGRESS_EVERY = 4096 }; /* records */

struct place {
    int64_t key;
    size_t index;
};

struct pm_sorter {
    size_t size; /* of an entry: the key, then the record */
    size_t held;
    uint64_t total;
    char *entries;
    struct place *order;
    FILE *file;
    int error;
};

struct run {
    uint64_t next, end; /* entries of the file that are still to be fetched */
    char *slice, *entry, *slice_end;
};

struct pm_sorter *pm_sorter_create(size_t record_size)
{
    struct pm_sorter *sorter = PM_NEW(struct pm_sorter, 1);

    sorter->size = sizeof(int64_t) + record_size;
    sorter->entries = PM_NEW(char, sorter->size *RUN);
    sorter->order = PM_NEW(struct place, RUN);
    return sorter;
}

uint64_t pm_sorter_disk_bytes(size_t record_size, uint64_t count)
{
    return count > RUN ? count * (sizeof(int64_t) + record_size) : 0;
}

static int compare(const void *left, const void *right)
{
    const struct place *a = left, *b = right;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static void spill(struct pm_sorter *sorter)
{
    if (!sorter->file && !sorter->error) {
        char name[] = "sorting.XXXXXX";
        int fd = mkstemp(name);
        if (fd < 0 || unlink(name) < 0 || !(sorter->file = fdopen(fd, "w")))
            sorter->error = errno;
    }
    qsort(sorter->order, sorter->held, sizeof *sorter->order, compare);
    for (size_t i = 0; i < sorter->held && !sorter->error; i++) {
        const char *entry = sorter->entries + sorter->order[i].index * sorter->size;
        if (fwrite_unlocked(entry, sorter->size, 1, sorter->file) != 1)
            sorter->error = errno;
    }
    if (!sorter->error && fflush(sorter->file) != 0)
        sorter->error = errno;
    sorter->held = 0;
}

void pm_sorter_add(struct pm_sorter *sorter, int64_t key, const void *record)
{
    if (sorter->held == RUN)
        spill(sorter);
    char *entry = sorter->entries + sorter->held * sorter->size;
    memcpy(entry, &key, sizeof key);
    memcpy(entry + sizeof key, record, sorter->size - sizeof key);
    sorter->order[sorter->held] = (struct place){key, sorter->held};
    sorter->held++;
    sorter->total++;
}

/* Makes run->entry the run's next one. Returns 0 at its end. */
static int refill(struct pm_sorter *sorter, struct run *run, size_t slice)
{
    if (run->entry < run->slice_end)
        return 1;
    size_t count = run->end - run->next < slice ? run->end - run->next : slice;
    ssize_t size = (ssize_t)(count * sorter->size);
    errno = EIO;
    if (pread(fileno(sorter->file), run->slice, size, (off_t)(run->next * sorter->size)) != size)
        sorter->error = errno;
    run->next += count;
    run->entry = run->slice;
    run->slice_end = run->slice + size;
    return count > 0 && !sorter->error;
}

static void merge(struct pm_sorter *sorter, void (*take)(void *, const void *), void *context)
{
    int count = (int)((sorter->total + RUN - 1) / RUN);
    size_t slice = count < RUN ? RUN / count : 1;
    struct run *runs = PM_NEW(struct run, count);
    struct pm_heap heap = pm_heap_make(count);

    if (count > RUN)
        sorter->entries = pm_must(reallocarray(sorter->entries, count, sorter->size));
    for (int i = 0; i < count; i++) {
        runs[i].next = (uint64_t)i * RUN;
        runs[i].end = i + 1 < count ? runs[i].next + RUN : sorter->total;
        runs[i].slice = sorter->entries + i * slice * sorter->size;
        if (refill(sorter, &runs[i], slice))
            pm_heap_set(&heap, i, *(int64_t *)runs[i].entry);
    }
    for (uint64_t taken = 1; heap.count > 0 && !sorter->error; taken++) {
        struct run *run = &runs[heap.items[0]];
        assert(run->entry);
        take(context, run->entry + sizeof(int64_t));
        run->entry += sorter->size;
        if (refill(sorter, run, slice))
            pm_heap_set(&heap, heap.items[0], *(int64_t *)run->entry);
        else
            pm_heap_pop(&heap);
        if (taken % PROGRESS_EVERY == 0)
            pm_progress_add(PROGRESS_EVERY);
    }
    pm_heap_free(&heap);
    free(runs);
}

int pm_sorter_drain(struct pm_sorter *sorter, const char *what,
                    void (*take)(void *context, const void *record), void *context)
{
    pm_progress_step(what, sorter->total);
    if (sorter->total > RUN) {
        spill(sorter);
        if (!sorter->error)
            merge(sorter, take, context);
    } else {
        qsort(sorter->order, sorter->held, sizeof *sorter->order, compare);
        for (size_t i = 0; i < sorter->held; i++)
            take(context,
                 sorter->entries + sorter->order[i].index * sorter->size + sizeof(int64_t));
    }
    int error = sorter->error;
    if (sorter->file)
        fclose(sorter->file);
    free(sorter->entries);
    free(sorter->order);
    free(sorter);
    errno = error;
    return error ? -1 : 0;
}
