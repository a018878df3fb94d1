#include <stdlib.h>

#include "reporter/profile/parts.h"
#include "reporter/profile/profile.h"

static json_t *hottest_lines(const struct pm_stacks *stacks)
{
    const struct pm_names *names = &stacks->names;
    uint32_t count = names->lines.count;
    uint32_t *order = pm_profile_allocate(count, sizeof *order);
    double *seconds = pm_profile_allocate(count, sizeof *seconds);
    json_t *rows = json_array();

    for (uint32_t i = 1; i < count; i++)
        seconds[i] = (double)pm_names_line(names, i)->self * stacks->sample_s;
    pm_profile_rank_by(seconds, count, order);
    for (uint32_t i = 0; i < count && i < PM_LINES_MAX && seconds[order[i]] > 0; i++) {
        const struct pm_profiled_line *line = pm_names_line(names, order[i]);
        json_t *name = pm_profile_text(pm_names_function(names, line->function)->name.text);

        json_array_append_new(rows, json_pack("{so so si sf}", "function", name, "file",
                                              pm_profile_text(line->file), "line", line->number,
                                              "self_s", seconds[order[i]]));
    }
    free(seconds);
    free(order);
    return rows;
}

static json_t *function_name(const struct pm_names *names, uint32_t function)
{
    return pm_profile_text(pm_names_function(names, function)->name.text);
}

static json_t *longest_sleeps(const struct pm_stacks *stacks)
{
    const struct pm_names *names = &stacks->names;
    const struct pm_sleep *sleeps = stacks->sleeps.rows;
    uint32_t count = stacks->sleeps.count;
    uint32_t *order = pm_profile_allocate(count, sizeof *order);
    double *seconds = pm_profile_allocate(count, sizeof *seconds);
    json_t *rows = json_array();

    for (uint32_t i = 0; i < count; i++)
        seconds[i] = (double)sleeps[i].samples * stacks->sample_s;
    pm_profile_rank_by(seconds, count, order);
    for (uint32_t i = 0; i < count && i < PM_SLEEPS_MAX; i++) {
        const struct pm_sleep *sleep = &sleeps[order[i]];
        const struct pm_profiled_line *line =
            sleep->line ? pm_names_line(names, sleep->line) : NULL;

        json_array_append_new(
            rows, json_pack("{so so so so sf}", "function",
                            function_name(names, sleep->function ? sleep->function : sleep->call),
                            "file", pm_profile_text(line ? line->file : NULL), "line",
                            line ? json_integer(line->number) : json_null(), "call",
                            sleep->function && sleep->call ? function_name(names, sleep->call)
                                                           : json_null(),
                            "time_s", seconds[order[i]]));
    }
    free(seconds);
    free(order);
    return rows;
}

static json_t *overview(const struct pm_stacks *stacks)
{
    const struct pm_sampled_rank *ranks = stacks->ranks.rows;
    double seconds[PM_TIME_KINDS] = {0};

    for (uint32_t i = 0; i < stacks->ranks.count; i++)
        for (int kind = 0; kind < PM_TIME_KINDS; kind++)
            seconds[kind] += (double)ranks[i].samples[kind] * stacks->sample_s;
    /* clang-format off */
    return json_pack("{sf ss si sI sI sI sI sf sf sf}",
                     "sample_s", stacks->sample_s,
                     "scope", stacks->user_only ? "user" : "user_and_system",
                     "ranks", (int)stacks->ranks.count,
                     "threads", (json_int_t)stacks->threads,
                     "samples", (json_int_t)pm_stacks_path(stacks, 0)->total,
                     "lost_samples", (json_int_t)stacks->lost,
                     "truncated_samples", (json_int_t)stacks->truncated,
                     "useful_s", seconds[PM_USEFUL_TIME],
                     "mpi_s", seconds[PM_MPI_TIME],
                     "openmp_s", seconds[PM_OPENMP_TIME]);
    /* clang-format on */
}

static json_t *profile_of(const struct pm_stacks *stacks)
{
    json_t *profile = stacks->ranks.count ? overview(stacks) : json_object();

    json_object_set_new(profile, "reason",
                        pm_profile_text(*stacks->reason ? stacks->reason : NULL));
    if (stacks->ranks.count) {
        pm_profile_add_functions(profile, stacks);
        json_object_set_new(profile, "lines", hottest_lines(stacks));
        json_object_set_new(profile, "blocked", longest_sleeps(stacks));
        json_object_set_new(profile, "imbalance", pm_profile_imbalance(stacks));
    }
    return profile;
}

void pm_profile_attach(json_t *report, const char *run_dir)
{
    struct pm_stacks stacks;

    if (pm_stacks_read(&stacks, run_dir) > 0)
        json_object_set_new(report, "profile", profile_of(&stacks));
    pm_stacks_free(&stacks);
}
