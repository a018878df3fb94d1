/* Fuzzes all that reads a report.
 *
 *     reports use|print FIRST COUNT SAMPLE...
 *
 * Each case follows from its number alone, so FIRST 1 repeats one. `use` ends with the numbers of
 * damaged texts that were accepted and refused. `print` only prints the odd but valid
 * reports, one a line, for the tests of the portal and the page. */
#include <stdlib.h>
#include <string.h>

#include "reporter/report/report.h"
#include "tests/portal/fuzz/chance.h"
#include "tests/portal/fuzz/mutate.h"
#include "tests/portal/fuzz/use.h"

enum { TEXTS_PER_CASE = 4 };

static long accepted, refused;

static json_t *odd_report(uint64_t *chance, const json_t *samples)
{
    json_t *report =
        json_deep_copy(json_array_get(samples, below(chance, json_array_size(samples))));

    mutate_tree(chance, report, samples);
    return report;
}

static json_t *parse_and_count(const char *text, size_t size)
{
    struct pm_error error = {""};
    char *exact = malloc(size + !size); /* so that a read past the end is seen */

    require(exact != NULL, "there is memory", "");
    memcpy(exact, text, size);

    json_t *read = pm_report_parse(exact, size, &error);
    require(read || *error.text, "a refusal names its cause", "");
    ++*(read ? &accepted : &refused);
    free(exact);
    return read;
}

static void read_damaged(uint64_t *chance, const json_t *report)
{
    char *text = pm_report_dump(report);
    json_t *read = parse_and_count(text, mutate_bytes(chance, text, strlen(text)));

    if (read)
        use_report(read);
    json_decref(read);
    free(text);
}

static void read_changed(uint64_t *chance, const json_t *report)
{
    json_t *changed = json_deep_copy(report);

    mutate_once(chance, changed);
    char *text = json_dumps(changed, below(chance, 4) ? JSON_COMPACT : JSON_ENSURE_ASCII);
    json_decref(parse_and_count(text, strlen(text)));
    json_decref(changed);
    free(text);
}

/* As another node's part of the same run. */
static json_t *sibling(uint64_t *chance, const json_t *report, const json_t *samples)
{
    json_t *other = odd_report(chance, samples);

    json_object_set(other, "run_id", json_object_get(report, "run_id"));
    return other;
}

static void run_case(uint64_t *chance, json_t *report, const json_t *samples)
{
    json_t *pair = json_pack("[Oo]", report, sibling(chance, report, samples));

    use_together(pair);
    for (int i = 0; i < TEXTS_PER_CASE; i++) {
        read_damaged(chance, report);
        read_changed(chance, report);
    }
    use_report(report);
    json_decref(pair);
}

int main(int argc, char **argv)
{
    json_t *samples = json_array();
    struct pm_error error = {""};

    require(argc > 4, "usage", "reports use|print FIRST COUNT SAMPLE...");
    for (int i = 4; i < argc; i++)
        require(json_array_append_new(samples, pm_report_load(argv[i], &error)) == 0,
                "a sample loads", error.text);

    bool print = strcmp(argv[1], "print") == 0;
    uint64_t first = strtoull(argv[2], NULL, 10), count = strtoull(argv[3], NULL, 10);
    for (uint64_t seed = first; seed < first + count; seed++) {
        uint64_t chance = seed;

        begin_case(seed);
        json_t *report = odd_report(&chance, samples);
        if (print) {
            json_dumpf(report, stdout, JSON_COMPACT);
            putchar('\n');
        } else {
            run_case(&chance, report, samples);
        }
        json_decref(report);
    }
    if (!print)
        printf("%ld %ld\n", accepted, refused);
    json_decref(samples);
    return 0;
}
