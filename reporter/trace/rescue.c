#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/model/clock.h"
#include "lib/trace/format.h"
#include "reporter/trace/trace.h"

/* The rank has only just died, so a call that it stood in has lasted until now. */
static void stamp(int fd, struct pm_trace_header *header)
{
    uint64_t now = pm_clock_read(header->clock);
    int64_t ns = pm_clock_ns(CLOCK_REALTIME);

    if (now <= header->last.tick || ns < header->last.ns)
        return;
    header->last = (struct pm_trace_instant){now, ns};
    if (pwrite(fd, header, sizeof *header, 0) < 0)
        return; /* the trace then ends at the rank's last record */
}

static void add_last_leave(struct pm_trace_buffer *buffer, const struct pm_trace_header *header)
{
    char path[PATH_MAX];
    uint64_t ticks = 0;

    snprintf(path, sizeof path, "%.*s/%d.page", PM_TRACE_TEXT, header->run_dir, header->pid);
    int page = buffer->watched ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (page < 0)
        return;
    if (pread(page, &ticks, sizeof ticks, (off_t)buffer->watched) == sizeof ticks &&
        ticks > buffer->ticks_before && buffer->used + 32 < sizeof buffer->records) {
        uint64_t numbers[PM_TRACE_NUMBERS] = {ticks - buffer->ticks_before, 1};
        uint8_t *end = pm_record_encode(buffer->records + buffer->used, PM_RECORD_LEAVE, numbers);
        buffer->used = end - buffer->records;
    }
    close(page);
}

/* Appends a dead rank's buffer to `stream`, or with NULL to the stream that the buffer names. */
static void rescue(const char *path, const char *stream)
{
    struct pm_trace_buffer *buffer = malloc(sizeof *buffer);
    struct pm_trace_header header;
    int from = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), to = -1;

    if (buffer && from >= 0 && read(from, buffer, sizeof *buffer) == sizeof *buffer &&
        memcmp(buffer->magic, PM_TRACE_MAGIC, sizeof buffer->magic) == 0 &&
        buffer->used <= sizeof buffer->records) {
        buffer->stream[sizeof buffer->stream - 1] = '\0';
        to = open(stream ? stream : buffer->stream, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    }
    if (to >= 0 && read(to, &header, sizeof header) == sizeof header &&
        memcmp(header.magic, PM_TRACE_MAGIC, sizeof header.magic) == 0 &&
        header.ending == PM_ENDING_OPEN) {
        add_last_leave(buffer, &header);
        ssize_t size = (ssize_t)buffer->used;
        if (pwrite(to, buffer->records, size, (off_t)buffer->offset) == size && !stream)
            stamp(to, &header);
        unlink(path);
    }
    if (to >= 0)
        close(to);
    if (from >= 0)
        close(from);
    free(buffer);
}

void pm_trace_rescue(const char *run_dir)
{
    DIR *folder = opendir(run_dir);
    char path[PATH_MAX];

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *suffix = strrchr(entry->d_name, '.');
        snprintf(path, sizeof path, "%s/%s", run_dir, entry->d_name);
        if (suffix && strcmp(suffix, PM_TRACE_BUFFER_SUFFIX) == 0)
            rescue(path, NULL);
    }
    closedir(folder);
}

void pm_trace_rescue_stream(const struct pm_trace_header *header, const char *path)
{
    char buffer[PATH_MAX];

    snprintf(buffer, sizeof buffer, "%s/%d.%d" PM_TRACE_BUFFER_SUFFIX, header->run_dir,
             header->rank, header->thread);
    rescue(buffer, path);
}
