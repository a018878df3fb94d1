/* Chooses the functions that a report lists, and gives their times, neighbors and call tree. */
#include <stdlib.h>

#include "reporter/profile/parts.h"

static const char *const kinds[PM_TIME_KINDS] = {"useful", "mpi", "openmp"};

struct listing {
    const struct pm_stacks *stacks;
    double *self, *total; /* samples of each function */
    int *rows;            /* each function's row in the report, or -1 */
    uint32_t count, functions[PM_FUNCTIONS_MAX];
    double *rank_self, *rank_total; /* [rank][row] */
    double *calls;                  /* [caller's row][callee's row] */
};

/* Adds a stack's samples only once, however often a recursive function appears in it. */
static void add_once(double *sums, uint32_t *marks, size_t at, uint32_t stack, uint64_t samples)
{
    if (marks[at] != stack)
        sums[at] += (double)samples;
    marks[at] = stack;
}

static void add_up_functions(struct listing *list)
{
    const struct pm_path *paths = list->stacks->paths.rows;
    uint32_t *marks = pm_profile_allocate(list->stacks->names.functions.count, sizeof *marks);

    for (uint32_t i = 1; i < list->stacks->paths.count; i++) {
        list->self[paths[i].function] += (double)paths[i].self;
        for (uint32_t at = i; at && paths[i].self; at = paths[at].parent)
            add_once(list->total, marks, paths[at].function, i, paths[i].self);
    }
    free(marks);
}

/* A copy of the tree without the paths that have fewer than `least` samples or pass through an
 * unlisted function. Their samples go to "[other]", "[MPI]" or "[OpenMP runtime]". */
static struct pm_index pruned_tree(const struct listing *list, uint64_t least)
{
    const struct pm_stacks *stacks = list->stacks;
    const struct pm_path *paths = stacks->paths.rows;
    struct pm_index tree = PM_INDEX(struct pm_path);
    uint32_t *copies = pm_profile_allocate(stacks->paths.count, sizeof *copies);
    bool *folded = pm_profile_allocate(stacks->paths.count, sizeof *folded);

    pm_index_find(&tree, UINT64_MAX, 0, NULL);
    for (uint32_t i = 1; i < stacks->paths.count; i++) {
        uint32_t parent = copies[i] = copies[paths[i].parent], function = paths[i].function;

        folded[i] = folded[paths[i].parent] || paths[i].total < least || list->rows[function] < 0;
        if (folded[i] && !paths[i].self)
            continue;
        if (folded[i])
            function = pm_stacks_function(stacks, i)->kind;
        uint32_t copy = pm_index_find(&tree, parent, function, NULL);
        struct pm_path *row = (struct pm_path *)tree.rows + copy;
        *row = (struct pm_path){parent, function, .self = row->self + paths[i].self};
        if (!folded[i])
            copies[i] = copy;
    }
    free(folded);
    free(copies);
    return tree;
}

/* Chooses the functions to list, and returns their tree. It goes by total time, so that the callers
 * of a listed function are listed too. */
static struct pm_index choose(struct listing *list)
{
    uint32_t count = list->stacks->names.functions.count;
    uint32_t *order = pm_profile_allocate(count, sizeof *order);
    double *weights = pm_profile_allocate(count, sizeof *weights);
    struct pm_index tree;

    pm_profile_rank_by(list->total, count, order);
    for (uint32_t i = 0; i < count; i++)
        list->rows[order[i]] =
            i < PM_FUNCTIONS_MAX - PM_TIME_KINDS && list->total[order[i]] ? 0 : -1;
    for (uint64_t least = 1; (tree = pruned_tree(list, least)).count > PM_TREE_ROWS_MAX;) {
        pm_index_free(&tree);
        least += least / 2 + 1;
    }
    for (uint32_t i = 1; i < tree.count; i++)
        list->rows[((struct pm_path *)tree.rows)[i].function] = 0;
    /* Total time breaks ties. */
    for (uint32_t i = 0; i < count; i++)
        weights[i] =
            list->self[i] + list->total[i] / (double)(1 + pm_stacks_path(list->stacks, 0)->total);
    pm_profile_rank_by(weights, count, order);
    for (uint32_t i = 0; i < count; i++) {
        if (list->rows[order[i]] == 0) {
            list->rows[order[i]] = (int)list->count;
            list->functions[list->count++] = order[i];
        }
    }
    free(weights);
    free(order);
    return tree;
}

static void add_up_ranks_and_calls(struct listing *list)
{
    const struct pm_stacks *stacks = list->stacks;
    const struct pm_path *paths = stacks->paths.rows;
    const struct pm_cell_of_rank *cells = stacks->cells.rows;
    size_t width = list->count;
    uint32_t *marks = pm_profile_allocate(width, sizeof *marks);
    uint32_t *call_marks = pm_profile_allocate(width * width, sizeof *call_marks);

    list->rank_self = pm_profile_allocate(stacks->ranks.count * width, sizeof(double));
    list->rank_total = pm_profile_allocate(stacks->ranks.count * width, sizeof(double));
    list->calls = pm_profile_allocate(width * width, sizeof(double));
    for (uint32_t i = 0; i < stacks->cells.count; i++) {
        struct pm_cell_of_rank cell = cells[i];
        int callee = -1;

        for (uint32_t at = cell.path; at; at = paths[at].parent) {
            int row = list->rows[paths[at].function];

            if (row >= 0 && at == cell.path)
                list->rank_self[cell.rank * width + row] += (double)cell.samples;
            if (row >= 0)
                add_once(list->rank_total + cell.rank * width, marks, row, i + 1, cell.samples);
            if (row >= 0 && callee >= 0)
                add_once(list->calls, call_marks, row * width + callee, i + 1, cell.samples);
            callee = row;
        }
    }
    free(call_marks);
    free(marks);
}

/* `samples` is a column of one of the tables of ranks. */
static json_t *spread(const struct listing *list, const double *samples)
{
    const struct pm_stacks *stacks = list->stacks;
    const struct pm_sampled_rank *ranks = stacks->ranks.rows;
    double sum = 0, min = *samples, max = -1;
    int max_rank = 0;

    for (uint32_t i = 0; i < stacks->ranks.count; i++, samples += list->count) {
        sum += *samples;
        min = *samples < min ? *samples : min;
        if (*samples > max) {
            max = *samples;
            max_rank = ranks[i].number;
        }
    }
    return json_pack("{sf sf sf si}", "mean", sum / stacks->ranks.count * stacks->sample_s, "min",
                     min * stacks->sample_s, "max", max * stacks->sample_s, "max_rank", max_rank);
}

static json_t *neighbors(const struct listing *list, const double *calls, size_t stride)
{
    double samples[PM_FUNCTIONS_MAX] = {0};
    uint32_t order[PM_FUNCTIONS_MAX];
    json_t *pairs = json_array();

    for (uint32_t i = 0; i < list->count; i++)
        samples[i] = calls[i * stride];
    pm_profile_rank_by(samples, list->count, order);
    for (uint32_t i = 0; i < list->count && i < PM_NEIGHBORS_MAX && samples[order[i]] > 0; i++)
        json_array_append_new(
            pairs, json_pack("[if]", (int)order[i], samples[order[i]] * list->stacks->sample_s));
    return pairs;
}

static json_t *function_row(const struct listing *list, size_t row)
{
    uint32_t number = list->functions[row];
    const struct pm_profiled_function *function = pm_names_function(&list->stacks->names, number);
    double sample_s = list->stacks->sample_s;

    /* clang-format off */
    return json_pack("{so so so ss sf sf so so so so}",
                     "name", pm_profile_text(function->name.text),
                     "module", pm_profile_text(function->module),
                     "file", pm_profile_text(function->file),
                     "kind", kinds[function->kind],
                     "self_s", list->self[number] * sample_s,
                     "total_s", list->total[number] * sample_s,
                     "self", spread(list, list->rank_self + row),
                     "total", spread(list, list->rank_total + row),
                     "callers", neighbors(list, list->calls + row, list->count),
                     "callees", neighbors(list, list->calls + row * list->count, 1));
    /* clang-format on */
}

static json_t *rank_row(const struct listing *list, size_t index)
{
    struct pm_sampled_rank rank = ((struct pm_sampled_rank *)list->stacks->ranks.rows)[index];
    uint32_t shown = PM_RANK_CELLS_MAX / list->stacks->ranks.count;
    json_t *self = json_array(), *total = json_array(), *other = json_object();

    for (uint32_t i = 0; i < list->count && (i < shown || i < PM_RANK_FUNCTIONS_MIN); i++) {
        json_int_t samples = (json_int_t)list->rank_self[index * list->count + i];

        rank.samples[pm_names_function(&list->stacks->names, list->functions[i])->kind] -= samples;
        json_array_append_new(self, json_integer(samples));
        json_array_append_new(total,
                              json_integer((json_int_t)list->rank_total[index * list->count + i]));
    }
    for (int kind = 0; kind < PM_TIME_KINDS; kind++)
        json_object_set_new(other, kinds[kind], json_integer((json_int_t)rank.samples[kind]));
    return json_pack("{si so so so}", "rank", rank.number, "self", self, "total", total, "other",
                     other);
}

void pm_profile_add_functions(json_t *profile, const struct pm_stacks *stacks)
{
    uint32_t count = stacks->names.functions.count;
    struct listing list = {.stacks = stacks,
                           .self = pm_profile_allocate(count, sizeof *list.self),
                           .total = pm_profile_allocate(count, sizeof *list.total),
                           .rows = pm_profile_allocate(count, sizeof *list.rows)};
    json_t *functions = json_array(), *rows = json_array(), *per_rank = json_array();

    add_up_functions(&list);
    struct pm_index tree = choose(&list);
    const struct pm_path *paths = tree.rows;
    add_up_ranks_and_calls(&list);
    for (uint32_t i = 0; i < list.count; i++)
        json_array_append_new(functions, function_row(&list, i));
    for (uint32_t i = 1; i < tree.count; i++)
        json_array_append_new(rows,
                              json_pack("[iiI]", (int)paths[i].parent - 1,
                                        list.rows[paths[i].function], (json_int_t)paths[i].self));
    for (uint32_t i = 0; i < stacks->ranks.count; i++)
        json_array_append_new(per_rank, rank_row(&list, i));
    json_object_set_new(profile, "functions", functions);
    json_object_set_new(profile, "tree", rows);
    json_object_set_new(profile, "per_rank", per_rank);

    pm_index_free(&tree);
    free(list.self);
    free(list.total);
    free(list.rows);
    free(list.rank_self);
    free(list.rank_total);
    free(list.calls);
}
