#include "reporter/analysis/cpus.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/report/standing.h"

enum { WORDS = PM_CPUS_MAX / 64 };

static void add_range(struct pm_cpus *set, long first, long last)
{
    for (long word = first / 64; word <= last / 64; word++) {
        uint64_t from = word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX;
        uint64_t to = word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX;

        set->words[word] |= from & to;
    }
}

struct pm_cpus pm_cpus_parse(const char *list)
{
    struct pm_cpus set = {0};

    while (list && isdigit((unsigned char)*list)) {
        char *end;
        long first = strtol(list, &end, 10), last = first;

        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtol(end + 1, &end, 10);
        if (last < first || last >= PM_CPUS_MAX)
            break;
        add_range(&set, first, last);
        if (!*end)
            return set;
        list = *end == ',' ? end + 1 : NULL;
    }
    return (struct pm_cpus){0};
}

int pm_cpus_next(const struct pm_cpus *set, int from)
{
    for (; from < PM_CPUS_MAX; from = (from / 64 + 1) * 64) {
        uint64_t rest = set->words[from / 64] >> from % 64;

        if (rest)
            return from + __builtin_ctzll(rest);
    }
    return -1;
}

int pm_cpus_count(const struct pm_cpus *set)
{
    int count = 0;

    for (int i = 0; i < WORDS; i++)
        count += set->words[i] ? __builtin_popcountll(set->words[i]) : 0;
    return count;
}

bool pm_cpus_within(const struct pm_cpus *part, const struct pm_cpus *whole)
{
    for (int i = 0; i < WORDS; i++)
        if (part->words[i] & ~whole->words[i])
            return false;
    return true;
}

void pm_cpus_join(struct pm_cpus *set, const struct pm_cpus *more)
{
    for (int i = 0; i < WORDS; i++)
        set->words[i] |= more->words[i];
}

json_t *pm_cpus_text(const struct pm_cpus *set, int width)
{
    json_t *ranges = json_array(), *text;

    /* A list cannot show more ranges than it has characters. */
    for (int first = pm_cpus_next(set, 0); first >= 0 && (int)json_array_size(ranges) < width;) {
        int last = first, next;

        while ((next = pm_cpus_next(set, last + 1)) == last + 1)
            last = next;
        pm_ranges_append(ranges, first, last);
        first = next;
    }
    text = json_string(pm_ranges_text(ranges, width).text);
    json_decref(ranges);
    return text;
}

/* Numbers the sets of `lists`. A CPU stays with the first set that has it: hwloc lists a CPU's
 * nearest memory before that of the package or the machine. */
static int number_sets(const json_t *lists, int16_t index_of[PM_CPUS_MAX])
{
    int count = 0;

    memset(index_of, -1, PM_CPUS_MAX * sizeof *index_of);
    for (size_t i = 0; i < json_array_size(lists) && i < PM_CPUS_MAX; i++) {
        struct pm_cpus set = pm_cpus_parse(json_string_value(json_array_get(lists, i)));
        bool used = false;

        for (int cpu = -1; (cpu = pm_cpus_next(&set, cpu + 1)) >= 0;)
            if (index_of[cpu] < 0) {
                index_of[cpu] = count;
                used = true;
            }
        count += used;
    }
    return count;
}

void pm_machine_read(struct pm_machine *machine, const json_t *topology)
{
    int next = machine->cores = number_sets(json_object_get(topology, "cores"), machine->core_of);

    machine->domains = number_sets(json_object_get(topology, "numa"), machine->domain_of);
    machine->cpus = (struct pm_cpus){0};
    for (int cpu = 0; cpu < PM_CPUS_MAX; cpu++)
        if (machine->core_of[cpu] >= 0)
            add_range(&machine->cpus, cpu, cpu);
        else
            machine->core_of[cpu] = next++;
}

static struct pm_cpus translate(const int16_t index_of[PM_CPUS_MAX], const struct pm_cpus *cpus)
{
    struct pm_cpus set = {0};

    for (int cpu = -1; (cpu = pm_cpus_next(cpus, cpu + 1)) >= 0;)
        if (index_of[cpu] >= 0)
            add_range(&set, index_of[cpu], index_of[cpu]);
    return set;
}

struct pm_cpus pm_machine_cores(const struct pm_machine *machine, const struct pm_cpus *cpus)
{
    return translate(machine->core_of, cpus);
}

struct pm_cpus pm_machine_domains(const struct pm_machine *machine, const struct pm_cpus *cpus)
{
    return translate(machine->domain_of, cpus);
}
