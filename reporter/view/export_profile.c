/* The profile in the formats of other tools. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/profile/format.h"
#include "reporter/base/file.h"
#include "reporter/base/json.h"
#include "reporter/view/export.h"

enum { DEPTH_MAX = 8 * PM_PROFILE_DEPTH }; /* with inlined functions */

static const json_t *sampled_profile(const json_t *report, struct pm_error *error)
{
    const char *reason = pm_json_text(report, "profile.reason");

    if (pm_json_get(report, "profile.functions"))
        return pm_json_get(report, "profile");
    if (reason)
        pm_fail(error, "this run could not be sampled on %s", reason);
    else
        pm_fail(error, "this report has no profile: run with `popmeter run --profile`");
    return NULL;
}

/* Neither format can escape its separators. */
static void put_name(FILE *out, const json_t *function, char separator, char replacement)
{
    for (const char *at = pm_json_text_or(function, "name", "?"); *at; at++) {
        unsigned char byte = *at;
        bool control = byte < ' ' || byte == 0x7f || (byte == 0xc2 && (at[1] & 0xe0) == 0x80);

        at += control && byte == 0xc2;
        fputc(control ? '?' : *at == separator ? replacement : *at, out);
    }
}

static json_int_t integer_at(const json_t *array, size_t index)
{
    return json_integer_value(json_array_get(array, index));
}

/* Fills `stack` with a row's functions, innermost first. -1 unless it leads to a root. */
static int stack_of(const json_t *profile, json_int_t row, const json_t *stack[DEPTH_MAX])
{
    const json_t *tree = json_object_get(profile, "tree");
    const json_t *functions = json_object_get(profile, "functions");
    int depth = 0;

    while (row >= 0) {
        const json_t *node = json_array_get(tree, row);

        if (depth == DEPTH_MAX || integer_at(node, 0) >= row ||
            !(stack[depth++] = json_array_get(functions, integer_at(node, 1))))
            return -1;
        row = integer_at(node, 0);
    }
    return depth;
}

int pm_profile_write_folded(FILE *out, const json_t *report, struct pm_error *error)
{
    const json_t *profile = sampled_profile(report, error), *stack[DEPTH_MAX];
    const json_t *tree = pm_json_get(profile, "tree");

    for (size_t row = 0; row < json_array_size(tree); row++)
        if (stack_of(profile, (json_int_t)row, stack) < 0)
            return pm_fail(error, "profile.tree[%zu] does not lead to a root", row);
    for (size_t row = 0; row < json_array_size(tree); row++) {
        json_int_t samples = integer_at(json_array_get(tree, row), 2);

        if (samples <= 0)
            continue;
        for (int i = stack_of(profile, (json_int_t)row, stack) - 1; i >= 0; i--) {
            put_name(out, stack[i], ';', ':');
            fputc(i ? ';' : ' ', out);
        }
        fprintf(out, "%" JSON_INTEGER_FORMAT "\n", samples);
    }
    return profile ? 0 : -1;
}

static const struct kind {
    const char *key, *rest, *group;
} kinds[] = {
    {"useful", "[other functions]", "TAU_USER"},
    {"mpi", "[other MPI calls]", "MPI"},
    {"openmp", "[other OpenMP]", "TAU_OPENMP"},
};
enum { KINDS = sizeof kinds / sizeof *kinds };

/* A sample stands in for a call, and times are microseconds. */
static void put_times(FILE *out, double self, double total, double sample_us, const char *group)
{
    fprintf(out, "\" %.0f 0 %.0f %.0f 0 GROUP=\"%s\"\n", total, self * sample_us, total * sample_us,
            group);
}

/* TAU tells functions apart by name alone, so a name that repeats gets its module. */
static void put_tau_name(FILE *out, const json_t *function, json_t *seen)
{
    const char *name = pm_json_text_or(function, "name", "?");
    json_t *module = json_pack("{ss}", "name", pm_json_text_or(function, "module", "?"));

    fputc('"', out);
    put_name(out, function, '"', '\'');
    if (json_object_get(seen, name)) {
        fputs(" in ", out);
        put_name(out, module, '"', '\'');
    }
    json_decref(module);
}

static void put_rank(FILE *out, const json_t *profile, const json_t *rank)
{
    const json_t *self = json_object_get(rank, "self"), *total = json_object_get(rank, "total");
    double sample_us = pm_json_number_or(profile, "sample_s", 0) * 1e6, all = 0, rest[KINDS];
    size_t count = json_array_size(self), lines = 1;
    json_t *seen = json_object();

    for (size_t i = 0; i < count; i++) {
        all += (double)integer_at(self, i);
        lines += integer_at(total, i) > 0;
    }
    for (int i = 0; i < KINDS; i++) {
        all += rest[i] = pm_json_number_or(json_object_get(rank, "other"), kinds[i].key, 0);
        lines += rest[i] > 0;
    }
    fprintf(out, "%zu templated_functions_MULTI_TIME\n", lines);
    fputs("# Name Calls Subrs Excl Incl ProfileCalls # <metadata><attribute><name>Metric Name"
          "</name><value>TIME</value></attribute></metadata>\n",
          out);
    fprintf(out, "\".TAU application\" 1 %.0f 0 %.0f 0 GROUP=\"TAU_DEFAULT\"\n", all,
            all * sample_us);
    for (size_t i = 0; i < count; i++) {
        const json_t *function = json_array_get(json_object_get(profile, "functions"), i);
        const struct kind *kind = kinds + KINDS - 1;

        while (kind > kinds && !pm_json_text_is(function, "kind", kind->key))
            kind--;
        if (integer_at(total, i) > 0) {
            put_tau_name(out, function, seen);
            put_times(out, (double)integer_at(self, i), (double)integer_at(total, i), sample_us,
                      kind->group);
        }
        json_object_set_new(seen, pm_json_text_or(function, "name", "?"), json_true());
    }
    for (int i = 0; i < KINDS; i++) {
        if (rest[i] > 0) {
            fprintf(out, "\"%s", kinds[i].rest);
            put_times(out, rest[i], rest[i], sample_us, kinds[i].group);
        }
    }
    fputs("0 aggregates\n0 userevents\n", out);
    json_decref(seen);
}

static int write_rank(const char *folder, const json_t *profile, const json_t *rank,
                      struct pm_error *error)
{
    char path[PATH_MAX + 64], *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    snprintf(path, sizeof path, "%s/profile.%.0f.0.0", folder, pm_json_number_or(rank, "rank", 0));
    if (out)
        put_rank(out, profile, rank);
    int status = !out || fclose(out) != 0 ? pm_fail(error, "%s: %m", path)
                                          : pm_file_replace(path, text, size, 0666, error);
    free(text);
    return status;
}

int pm_profile_write_tau(const char *folder, const json_t *report, struct pm_error *error)
{
    const json_t *profile = sampled_profile(report, error);
    const json_t *ranks = pm_json_get(profile, "per_rank");

    if (!profile)
        return -1;
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return pm_fail(error, "cannot make the folder %s: %m", folder);
    for (size_t i = 0; i < json_array_size(ranks); i++)
        if (write_rank(folder, profile, json_array_get(ranks, i), error) != 0)
            return -1;
    return 0;
}
