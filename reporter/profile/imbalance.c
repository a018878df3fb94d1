/* Load balance is the mean useful time over the largest. The gap between the two is the sum, over
 * all functions, of the busiest rank's time less the mean; the large terms name the cause. */
#include <math.h>
#include <stdlib.h>

#include "reporter/profile/parts.h"

static const double NOTABLE_GAP = 0.03;  /* of the busiest rank's time */
static const double NOTABLE_PART = 0.05; /* of the gap */
enum { CALLERS_SHOWN = 4, FEWEST_SAMPLES = 4 };

/* Samples of each function or path. */
struct tally {
    double *busiest, *excess;
};

static struct tally new_tally(uint32_t count)
{
    return (struct tally){pm_profile_allocate(count, sizeof(double)),
                          pm_profile_allocate(count, sizeof(double))};
}

/* The nearest caller in the program's own code, which tells the user more than memcpy does. */
static uint32_t responsible(const struct pm_stacks *stacks, uint32_t path)
{
    for (uint32_t at = path; at; at = pm_stacks_path(stacks, at)->parent)
        if (pm_stacks_function(stacks, at)->code == PM_PROGRAM_CODE)
            return at;
    return path;
}

static void add_up(const struct pm_stacks *stacks, uint32_t busiest, struct tally functions,
                   struct tally paths)
{
    const struct pm_cell_of_rank *cells = stacks->cells.rows;

    for (uint32_t i = 0; i < stacks->cells.count; i++) {
        if (pm_stacks_function(stacks, cells[i].path)->kind != PM_USEFUL_TIME)
            continue;
        uint32_t path = responsible(stacks, cells[i].path);
        uint32_t function = pm_stacks_path(stacks, path)->function;
        double samples = (double)cells[i].samples, own = cells[i].rank == busiest ? samples : 0;

        functions.busiest[function] += own;
        functions.excess[function] += own - samples / stacks->ranks.count;
        paths.excess[path] += own - samples / stacks->ranks.count;
    }
}

/* The callers on the path that holds most of a function's excess. */
static json_t *callers(const struct pm_stacks *stacks, uint32_t function, const double *excess)
{
    json_t *names = json_array();
    uint32_t at = 0;

    for (uint32_t i = 1; i < stacks->paths.count; i++)
        if (pm_stacks_path(stacks, i)->function == function && excess[i] > excess[at])
            at = i;
    while ((at = pm_stacks_path(stacks, at)->parent) && json_array_size(names) < CALLERS_SHOWN)
        json_array_insert_new(names, 0, pm_profile_text(pm_stacks_function(stacks, at)->name.text));
    return names;
}

static const struct pm_profiled_line *hottest_line(const struct pm_names *names, uint32_t function)
{
    const struct pm_profiled_line *best = NULL;

    for (uint32_t i = 1; i < names->lines.count; i++) {
        const struct pm_profiled_line *line = pm_names_line(names, i);

        if (line->function == function && line->charged > (best ? best->charged : 0))
            best = line;
    }
    return best;
}

static json_t *cause_row(const struct pm_stacks *stacks, uint32_t number, struct tally functions,
                         struct tally paths, double gap)
{
    const struct pm_profiled_function *function = pm_names_function(&stacks->names, number);
    const struct pm_profiled_line *line = hottest_line(&stacks->names, number);
    double own = functions.busiest[number], excess = functions.excess[number];

    /* clang-format off */
    return json_pack("{so so so sf sf sf sf so}",
                     "name", pm_profile_text(function->name.text),
                     "file", pm_profile_text(line ? line->file : function->file),
                     "line", line ? json_integer(line->number) : json_null(),
                     "excess_s", excess * stacks->sample_s,
                     "share", fmin(excess / gap, 1),
                     "rank_s", own * stacks->sample_s,
                     "mean_s", fmax(own - excess, 0) * stacks->sample_s,
                     "path", callers(stacks, number, paths.excess));
    /* clang-format on */
}

static json_t *cause_rows(const struct pm_stacks *stacks, uint32_t busiest, double gap)
{
    uint32_t count = stacks->names.functions.count;
    uint32_t *order = pm_profile_allocate(count, sizeof *order);
    struct tally functions = new_tally(count), paths = new_tally(stacks->paths.count);
    json_t *rows = json_array();

    add_up(stacks, busiest, functions, paths);
    pm_profile_rank_by(functions.excess, count, order);
    for (uint32_t i = 0; i < count && json_array_size(rows) < PM_CULPRITS_MAX; i++) {
        double excess = functions.excess[order[i]];
        /* A count of samples is uncertain by about its square root. */
        double noise = 1.5 * sqrt(functions.busiest[order[i]]);

        if (excess >= fmax(NOTABLE_PART * gap, fmax(noise, FEWEST_SAMPLES)))
            json_array_append_new(rows, cause_row(stacks, order[i], functions, paths, gap));
    }
    free(functions.busiest);
    free(functions.excess);
    free(paths.busiest);
    free(paths.excess);
    free(order);
    return rows;
}

json_t *pm_profile_imbalance(const struct pm_stacks *stacks)
{
    const struct pm_sampled_rank *ranks = stacks->ranks.rows;
    uint32_t busiest = 0;
    double sum = 0;

    for (uint32_t i = 0; i < stacks->ranks.count; i++) {
        sum += (double)ranks[i].samples[PM_USEFUL_TIME];
        if (ranks[i].samples[PM_USEFUL_TIME] > ranks[busiest].samples[PM_USEFUL_TIME])
            busiest = i;
    }
    double most = (double)ranks[busiest].samples[PM_USEFUL_TIME];
    double gap = most - sum / stacks->ranks.count;
    json_t *rows = gap > NOTABLE_GAP * most ? cause_rows(stacks, busiest, gap) : NULL;

    if (!json_array_size(rows)) {
        json_decref(rows);
        return json_null();
    }
    return json_pack("{si sf so}", "rank", ranks[busiest].number, "excess_s",
                     gap * stacks->sample_s, "functions", rows);
}
