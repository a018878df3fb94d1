/* Fuzzes the merge.
 *
 *     parts FIRST COUNT PART PART...
 *
 * Each case changes one part into another valid report of the same ranks, and merges the parts. It
 * prints how many of the merges are valid reports. */
#include <stdlib.h>

#include "reporter/report/merge.h"
#include "tests/portal/fuzz/chance.h"
#include "tests/portal/fuzz/mutate.h"
#include "tests/portal/fuzz/use.h"

int main(int argc, char **argv)
{
    static const char *const identity[] = {"run_id", "ranks", "coverage"};
    json_t *sound = json_array();
    struct pm_error error = {""};
    long valid = 0;

    require(argc > 4, "usage", "parts FIRST COUNT PART PART...");
    for (int i = 3; i < argc; i++)
        require(json_array_append_new(sound, pm_report_load(argv[i], &error)) == 0,
                "a sample loads", error.text);

    uint64_t first = strtoull(argv[1], NULL, 10), count = strtoull(argv[2], NULL, 10);
    for (uint64_t seed = first; seed < first + count; seed++) {
        uint64_t chance = seed;
        size_t index = below(&chance, json_array_size(sound));
        json_t *parts = json_deep_copy(sound), *part = json_array_get(parts, index);

        begin_case(seed);
        mutate_tree(&chance, part, sound);
        for (size_t i = 0; i < sizeof identity / sizeof *identity; i++)
            json_object_set(part, identity[i],
                            json_object_get(json_array_get(sound, index), identity[i]));
        json_t *merged = pm_report_merge(parts, &error);
        require(merged != NULL, "parts of different ranks merge", error.text);
        if (pm_report_validate(merged, &error) == 0) {
            valid++;
            use_report(merged);
        }
        json_decref(merged);
        json_decref(parts);
    }
    printf("%ld\n", valid);
    json_decref(sound);
    return 0;
}
