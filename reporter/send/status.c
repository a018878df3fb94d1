#include "reporter/send/status.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "reporter/send/backoff.h"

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

int pm_spool_print_status(FILE *out, const char *indent, const struct pm_spool *spool,
                          struct pm_error *error)
{
    struct pm_spool_list queue = {0}, refused = {0};
    struct pm_backoff backoff = pm_backoff_read(spool);
    char line[LINE_BYTES], reason[NAME_MAX + 1];
    int status = -1;

    if (pm_spool_list(spool->queue, &queue, error) < 0 ||
        pm_spool_list(spool->refused, &refused, error) < 0)
        goto done;
    fprintf(out, "%sWaiting: %zu (the spool is %.0f%% full)\n", indent, queue.count,
            100 * (queue.bytes + refused.bytes) / fmax(spool->bytes_max, 1));
    if (backoff.failures)
        fprintf(out, "%sFailures in a row: %d; the next attempt is due in %.0f s\n%s  %s\n", indent,
                backoff.failures, ceil(pm_backoff_remaining(&backoff)), indent, backoff.cause);
    fprintf(out, "%sRefused: %zu\n", indent, refused.count);
    for (size_t i = 0; i < refused.count && i < REFUSED_SHOWN; i++) {
        const char *name = refused.entries[refused.count - 1 - i].name;
        pm_spool_reason_name(name, reason);
        last_line(spool->refused, reason, line);
        fprintf(out, "%s  %s: %s\n", indent, name, line);
    }
    long dropped = last_line(spool->state, "dropped.log", line);
    fprintf(out, "%sDropped: %ld\n", indent, dropped);
    if (dropped)
        fprintf(out, "%s  the last in %s/state/dropped.log: %s\n", indent, spool->path, line);
    status = (backoff.failures && queue.count) || refused.count || dropped;
done:
    pm_spool_list_free(&queue);
    pm_spool_list_free(&refused);
    return status;
}
