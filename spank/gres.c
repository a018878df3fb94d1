#include "spank/gres.h"

#include <limits.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/gpu/choose.h"

enum { INCLUDES_MAX = 8, VALUE_SIZE = 4096 };

/* The next member of a list whose members may end in parentheses with commas in them, or NULL. */
static const char *next_member(const char *at)
{
    at += strcspn(at, ",(");
    at += strcspn(at, *at == '(' ? ")" : ",");
    at = strchr(at, ',');
    return at ? at + 1 : NULL;
}

static bool is_named(const char *member, const char *name)
{
    return strncmp(member, name, strlen(name)) == 0 && strchr(":(,", member[strlen(name)]);
}

double pm_gres_count(const char *list, const char *name)
{
    double count = 0;

    for (const char *at = list; at; at = next_member(at)) {
        const char *colon = memrchr(at, ':', strcspn(at, ",("));

        if (is_named(at, name) && colon)
            count += strtod(colon + 1, NULL);
    }
    return count;
}

/* Adds up to `most` of the names that an expression such as "/dev/nvidia[0-3]" stands for. */
static void print_names(FILE *out, const char *expression, int most)
{
    __auto_type names = slurm_hostlist_create(expression); /* its type differs by Slurm's release */

    for (char *name; names && most-- > 0 && (name = slurm_hostlist_shift(names)); free(name))
        fprintf(out, "%s%s", ftell(out) ? "," : "", name);
    slurm_hostlist_destroy(names);
}

char *pm_gres_gpu_indexes(const char *detail)
{
    char *indexes = NULL, ranges[VALUE_SIZE];
    size_t size = 0;
    FILE *out = open_memstream(&indexes, &size);

    for (const char *at = detail; out && at; at = next_member(at)) {
        const char *inside = at + strcspn(at, ",(");

        if (!is_named(at, "gpu") || strncmp(inside, "(IDX:", 5) != 0)
            continue;
        snprintf(ranges, sizeof ranges, "[%.*s]", (int)strspn(inside + 5, "0123456789,-"),
                 inside + 5);
        print_names(out, ranges, PM_GPUS_MAX);
    }
    if (out && fclose(out) == 0 && size)
        return indexes;
    free(indexes);
    return NULL;
}

struct conf {
    const char *folder, *node;
    FILE *files;
    char detect[2][VALUE_SIZE]; /* AutoDetect: for all nodes, and for this one, which prevails */
};

/* Finds KEY=VALUE in a line. Letter case, spaces around the sign and quotes do not matter. */
static bool find_value(const char *line, const char *key, char value[VALUE_SIZE])
{
    static const char spaces[] = " \t\r\n";

    for (const char *at = line + strspn(line, spaces); *at; at += strspn(at, spaces)) {
        size_t length = strcspn(at, "= \t\r\n");
        bool matches = length == strlen(key) && strncasecmp(at, key, length) == 0;

        at += length + strspn(at + length, spaces);
        if (*at != '=')
            continue;
        at += 1 + strspn(at + 1, spaces);
        bool quoted = *at == '"';
        length = strcspn(at += quoted, quoted ? "\"" : spaces);
        if (matches)
            return snprintf(value, VALUE_SIZE, "%.*s", (int)length, at) >= 0;
        at += length + (quoted && at[length]);
    }
    return false;
}

static bool is_listed(const char *nodes, const char *node)
{
    __auto_type list = slurm_hostlist_create(nodes);
    bool found = list && slurm_hostlist_find(list, node) >= 0;

    slurm_hostlist_destroy(list);
    return found;
}

static void read_line(struct conf *conf, const char *line)
{
    char value[VALUE_SIZE];
    bool names_nodes = find_value(line, "NodeName", value);

    if (names_nodes && !is_listed(value, conf->node))
        return;
    find_value(line, "AutoDetect", conf->detect[names_nodes]);
    if (!find_value(line, "Name", value) || strcasecmp(value, "gpu") != 0)
        return;
    if (find_value(line, "File", value) || find_value(line, "Files", value))
        print_names(conf->files, value, PM_GPUS_MAX);
    else if (find_value(line, "MultipleFiles", value)) /* of one device */
        print_names(conf->files, value, 1);
}

/* Joins the lines that a backslash continues, and drops their comments. */
static bool next_line(FILE *file, char line[VALUE_SIZE])
{
    size_t size = 0;

    while (size < VALUE_SIZE - 1 && fgets(line + size, (int)(VALUE_SIZE - size), file)) {
        size += strcspn(line + size, "#");
        while (size && strchr(" \t\r\n", line[size - 1]))
            size--;
        bool continues = size && line[size - 1] == '\\';
        line[size -= continues] = '\0';
        if (!continues)
            return true;
    }
    return size;
}

static void read_file(struct conf *conf, const char *name, int depth)
{
    char path[PATH_MAX + VALUE_SIZE], line[VALUE_SIZE];

    snprintf(path, sizeof path, "%s/%s", *name == '/' ? "" : conf->folder, name);
    FILE *file = depth < INCLUDES_MAX ? fopen(path, "re") : NULL;
    if (!file)
        return;
    while (next_line(file, line)) {
        const char *start = line + strspn(line, " \t");

        if (strncasecmp(start, "include", 7) == 0 && strspn(start + 7, " \t"))
            read_file(conf, start + 7 + strspn(start + 7, " \t"), depth + 1);
        else
            read_line(conf, start);
    }
    fclose(file);
}

json_t *pm_gres_conf_read(const char *folder, const char *node)
{
    char *files = NULL;
    size_t size = 0;
    struct conf conf = {folder, node, open_memstream(&files, &size), {"", ""}};

    if (!conf.files)
        return NULL;
    read_file(&conf, "gres.conf", 0);
    fclose(conf.files);
    const char *detect = conf.detect[*conf.detect[1] != '\0'];
    /* A dynamic node detects its GPUs without being told to. */
    bool is_detected = *detect ? strcasecmp(detect, "off") != 0 : !size;
    json_t *layout = json_pack("{ss si}", "files", files, "order",
                               !is_detected                        ? PM_GRES_AS_LISTED
                               : strcasecmp(detect, "nvidia") == 0 ? PM_GRES_BY_FILE
                                                                   : PM_GRES_BY_VENDOR);
    free(files);
    return layout;
}
