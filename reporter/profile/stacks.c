#include "reporter/profile/stacks.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where a node of one rank's record lies in the joined tree. */
struct position {
    uint32_t path;
    uint32_t library; /* in MPI or OpenMP's runtime: the one function that stands for it; else 0 */
    uint32_t line, charged_line;
    bool in_query;
    struct pm_sleep sleep; /* in a stack that was asleep, all that is kept */
};

static uint32_t child(struct pm_stacks *stacks, uint32_t parent, uint32_t function)
{
    uint32_t number = pm_index_find(&stacks->paths, parent, function, NULL);

    pm_stacks_path(stacks, number)->parent = parent;
    pm_stacks_path(stacks, number)->function = function;
    return number;
}

static struct position step(struct pm_stacks *stacks, struct position at, struct pm_frame frame,
                            const struct pm_place *place)
{
    at.line = 0;
    if (frame.flags & PM_FRAME_MPI) {
        if (at.library < PM_TIME_KINDS) /* the outermost call gives the name */
            at.library = place->count ? place->functions[0] : PM_MPI_TIME;
    } else if (place->code == PM_OPENMP_CODE) {
        at.library = at.in_query ? 0 : PM_OPENMP_TIME;
    } else if (place->code == PM_PROGRAM_CODE || (place->code == PM_SYSTEM_CODE && !at.library)) {
        at.library = 0;
        at.in_query |= place->is_query;
        at.path = place->is_main ? 0 : at.path;
        /* The C library's start of a thread is left out. */
        for (int i = 0; i < place->count && (at.path || place->code == PM_PROGRAM_CODE); i++)
            at.path = child(stacks, at.path, place->functions[i]);
        at.line = place->line;
        at.charged_line = place->code == PM_PROGRAM_CODE ? place->line : at.charged_line;
    }
    return at;
}

/* Keeps the innermost function of the program, and what that called. */
static struct position step_asleep(struct position at, const struct pm_place *place)
{
    if (place->code == PM_OPENMP_CODE)
        at.library = PM_OPENMP_TIME;
    else if (place->code == PM_PROGRAM_CODE && place->count)
        at = (struct position){.sleep = {place->functions[place->count - 1], place->line}};
    else if (place->count && (!at.sleep.call || !at.sleep.function))
        at.sleep.call = place->functions[0];
    return at;
}

static void count_asleep(struct pm_stacks *stacks, struct position at, uint64_t samples)
{
    if (at.library) /* it waited for its team */
        return;
    uint32_t number = pm_index_find(
        &stacks->sleeps, (uint64_t)at.sleep.function << 32 | at.sleep.call, at.sleep.line, NULL);
    struct pm_sleep *sleep = (struct pm_sleep *)stacks->sleeps.rows + number;

    at.sleep.samples = sleep->samples + samples;
    *sleep = at.sleep;
}

static void count(struct pm_stacks *stacks, uint32_t rank, struct position at, uint64_t samples)
{
    uint32_t path = at.library || !at.path ? child(stacks, at.path, at.library) : at.path;
    uint32_t number = pm_index_find(&stacks->cells, rank, path, NULL);
    struct pm_cell_of_rank *cell = (struct pm_cell_of_rank *)stacks->cells.rows + number;
    struct pm_sampled_rank *ranks = stacks->ranks.rows;

    *cell = (struct pm_cell_of_rank){rank, path, cell->samples + samples};
    ranks[rank].samples[pm_stacks_function(stacks, path)->kind] += samples;
    pm_stacks_path(stacks, path)->self += samples;
    if (!at.library) {
        pm_names_line(&stacks->names, at.line)->self += samples;
        pm_names_line(&stacks->names, at.charged_line)->charged += samples;
    }
}

static void add_tree(struct pm_stacks *stacks, const struct pm_profile *record, uint32_t size)
{
    const struct pm_stack_node *nodes = pm_profile_nodes(record);
    struct position *positions = pm_profile_allocate(size, sizeof *positions);
    uint32_t *modules = pm_profile_allocate(record->paths_size, sizeof *modules);
    uint32_t rank = pm_index_find(&stacks->ranks, record->rank, 0, NULL);

    ((struct pm_sampled_rank *)stacks->ranks.rows)[rank].number = record->rank;
    for (uint32_t i = 1; i < size; i++) {
        struct pm_stack_node node = nodes[i];

        if (node.parent >= i || node.frame.module >= record->paths_size)
            break;
        uint32_t *module = &modules[node.frame.module];
        if (!*module)
            *module = 1 + pm_names_module(&stacks->names, record->paths + node.frame.module);
        struct pm_place place = pm_names_place(&stacks->names, *module - 1, node.frame);
        bool asleep = node.frame.flags & PM_FRAME_BLOCKED;
        positions[i] = asleep ? step_asleep(positions[node.parent], &place)
                              : step(stacks, positions[node.parent], node.frame, &place);
        if (node.samples && asleep)
            count_asleep(stacks, positions[i], node.samples);
        else if (node.samples)
            count(stacks, rank, positions[i], node.samples);
    }
    free(modules);
    free(positions);
}

static bool add_record(struct pm_stacks *stacks, const struct pm_profile *record, size_t room)
{
    if (room < sizeof *record || record->magic != PM_PROFILE_MAGIC)
        return false;
    uint32_t nodes = record->nodes;
    if (record->size > room || (record->size | record->paths_size) % 8 || !record->paths_size ||
        sizeof *record + record->paths_size + nodes * sizeof(struct pm_stack_node) > record->size ||
        record->paths[record->paths_size - 1] || record->rank < 0)
        return false;
    if (!*stacks->reason && *record->reason)
        snprintf(stacks->reason, sizeof stacks->reason, "rank %d: %.200s", record->rank,
                 record->reason);
    if (!record->threads)
        return true;
    stacks->sample_s = record->period_ns * 1e-9;
    stacks->threads += record->threads;
    stacks->lost += record->lost;
    stacks->truncated += record->truncated;
    stacks->user_only |= !record->with_kernel;
    add_tree(stacks, record, nodes);
    return true;
}

static int add_file(struct pm_stacks *stacks, int folder, const char *name)
{
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), records = 0;
    struct stat status;
    char *bytes = MAP_FAILED;

    if (file < 0)
        return 0;
    if (fstat(file, &status) == 0)
        bytes = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, file, 0);
    close(file);
    if (bytes == MAP_FAILED)
        return 0;
    for (off_t at = 0; add_record(stacks, (struct pm_profile *)(bytes + at), status.st_size - at);
         at += ((struct pm_profile *)(bytes + at))->size)
        records++;
    munmap(bytes, status.st_size);
    return records;
}

static int is_record(const struct dirent *entry)
{
    return fnmatch("*" PM_PROFILE_SUFFIX, entry->d_name, 0) == 0;
}

static int add_folder(struct pm_stacks *stacks, int folder)
{
    struct dirent **entries;
    int records = add_file(stacks, folder, PM_PROFILE_GATHERED);
    int count = records ? -1 : scandirat(folder, ".", &entries, is_record, versionsort);

    for (int i = 0; i < count; i++) {
        records += add_file(stacks, folder, entries[i]->d_name);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    return records;
}

int pm_stacks_read(struct pm_stacks *stacks, const char *run_dir)
{
    int folder = open(run_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    *stacks = (struct pm_stacks){.paths = PM_INDEX(struct pm_path),
                                 .cells = PM_INDEX(struct pm_cell_of_rank),
                                 .sleeps = PM_INDEX(struct pm_sleep),
                                 .ranks = PM_INDEX(struct pm_sampled_rank)};
    pm_names_start(&stacks->names);
    pm_index_find(&stacks->paths, UINT64_MAX, 0, NULL);
    if (folder < 0)
        return 0;
    int records = add_folder(stacks, folder);
    close(folder);
    for (uint32_t i = stacks->paths.count - 1; i > 0; i--) {
        struct pm_path *path = pm_stacks_path(stacks, i);

        path->total += path->self;
        pm_stacks_path(stacks, path->parent)->total += path->total;
    }
    return records;
}

void pm_stacks_free(struct pm_stacks *stacks)
{
    pm_names_free(&stacks->names);
    pm_index_free(&stacks->paths);
    pm_index_free(&stacks->cells);
    pm_index_free(&stacks->sleeps);
    pm_index_free(&stacks->ranks);
}
