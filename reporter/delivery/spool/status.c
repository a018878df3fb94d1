#include "reporter/delivery/spool/status.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "reporter/delivery/spool/backoff.h"

enum { REFUSED_SHOWN = 10, LINE_BYTES = 1024 };

/* Gives the last line of a file, and the number of its lines. */
static long last_line(int folder, const char *name, char line[LINE_BYTES])
{
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    long count = 0;

    *line = '\0';
    if (!file)
        return 0;
    while (fgets(line, LINE_BYTES, file))
        count++;
    fclose(file);
    line[strcspn(line, "\n")] = '\0';
    return count;
}

static long print_dropped(FILE *out, const char *indent, const struct pm_spool *first)
{
    char line[LINE_BYTES];
    long dropped = 0;

    for (const struct pm_spool *spool = first; spool; spool = spool->next)
        dropped += last_line(spool->state, "dropped.log", line);
    fprintf(out, "%sDropped: %ld\n", indent, dropped);
    for (const struct pm_spool *spool = first; spool; spool = spool->next)
        if (last_line(spool->state, "dropped.log", line))
            fprintf(out, "%s  the last in %s/state/dropped.log: %s\n", indent, spool->path, line);
    return dropped;
}

/* Returns how many reports wait in the reserve. */
static size_t print_waiting(FILE *out, const char *indent, const struct pm_spool_list *queue,
                            double fullness)
{
    const char *reserve = "";
    size_t in_reserve = 0;

    for (size_t i = 0; i < queue->count; i++) {
        if (queue->entries[i].spool->is_reserve) {
            reserve = queue->entries[i].spool->path;
            in_reserve++;
        }
    }
    fprintf(out, "%sWaiting: %zu (the spool is %.0f%% full)\n", indent, queue->count,
            100 * fullness);
    if (in_reserve)
        fprintf(out, "%s  %zu in %s, since the spool could not be written; a reboot loses them\n",
                indent, in_reserve, reserve);
    return in_reserve;
}

int pm_spool_print_status(FILE *out, const char *indent, const struct pm_spool *spool,
                          struct pm_error *error)
{
    struct pm_spool_list queue = {0}, refused = {0};
    struct pm_backoff backoff = pm_backoff_read(spool);
    char line[LINE_BYTES], reason[NAME_MAX + 1];
    double bytes_max = fmax(spool->bytes_max, 1);
    int failures = backoff.failures - backoff.is_posting, status = -1;

    for (const struct pm_spool *each = spool; each; each = each->next)
        if (pm_spool_list(each, each->queue, &queue, error) < 0 ||
            pm_spool_list(each, each->refused, &refused, error) < 0)
            goto done;
    size_t in_reserve =
        print_waiting(out, indent, &queue, (queue.bytes + refused.bytes) / bytes_max);
    if (failures > 0)
        fprintf(out, "%sFailures in a row: %d; the next attempt is due in %.0f s\n%s  %s\n", indent,
                failures, ceil(pm_backoff_remaining(&backoff)), indent, backoff.cause);
    fprintf(out, "%sRefused: %zu\n", indent, refused.count);
    for (size_t i = 0; i < refused.count && i < REFUSED_SHOWN; i++) {
        const struct pm_spool_entry *entry = &refused.entries[refused.count - 1 - i];
        pm_spool_reason_name(entry->name, reason);
        last_line(entry->folder, reason, line);
        fprintf(out, "%s  %s: %s\n", indent, entry->name, line);
    }
    long dropped = print_dropped(out, indent, spool);
    status = (failures > 0 && queue.count) || in_reserve || dropped;
    for (size_t i = 0; i < refused.count; i++) /* a receiver need not take the records of jobs */
        status |= !pm_spool_is_record(refused.entries[i].name);
done:
    pm_spool_list_free(&queue);
    pm_spool_list_free(&refused);
    return status;
}
