#include "reporter/trace/reader.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "reporter/trace/progress.h"

void pm_reader_open(struct pm_reader *reader, const char *path, uint64_t size)
{
    reader->path = path;
    reader->offset = sizeof(struct pm_trace_header);
    reader->size = size;
    reader->next = reader->filled = 0;
    reader->damaged = false;
}

static void fetch(struct pm_reader *reader)
{
    reader->filled -= reader->next;
    memmove(reader->bytes, reader->bytes + reader->next, reader->filled);
    reader->next = 0;

    size_t wanted = sizeof reader->bytes - reader->filled;
    if (wanted > reader->size - reader->offset)
        wanted = reader->size - reader->offset;
    int fd = open(reader->path, O_RDONLY | O_CLOEXEC);
    ssize_t got =
        fd < 0 ? -1 : pread(fd, reader->bytes + reader->filled, wanted, (off_t)reader->offset);
    if (fd >= 0)
        close(fd);
    if (got <= 0) {
        reader->damaged = true;
        reader->size = reader->offset;
        return;
    }
    reader->filled += got;
    reader->offset += got;
    pm_progress_add(got);
}

bool pm_reader_next(struct pm_reader *reader, struct pm_record *record)
{
    while (reader->filled - reader->next < PM_TRACE_RECORD_BYTES && reader->offset < reader->size)
        fetch(reader);
    const uint8_t *from = reader->bytes + reader->next, *end = reader->bytes + reader->filled;
    if (from == end)
        return false;
    if (*from == 0 || *from >= PM_RECORD_TYPES) {
        reader->damaged = true;
        return false;
    }
    record->type = *from++;

    struct pm_record_shape shape = pm_record_shapes[record->type];
    for (int i = 0; i < shape.numbers; i++) {
        record->number[i] = 0;
        for (int shift = 0;; shift += 7) {
            if (from == end || shift > 63)
                return false;
            record->number[i] |= (uint64_t)(*from & 0x7f) << shift;
            if (*from++ < 0x80)
                break;
        }
    }
    for (int i = 0; i < shape.texts; i++) {
        const uint8_t *zero =
            memchr(from, 0, end - from < PM_TRACE_TEXT ? end - from : PM_TRACE_TEXT);
        if (!zero)
            return false;
        record->text[i] = (const char *)from;
        from = zero + 1;
    }
    reader->next = from - reader->bytes;
    return true;
}

uint64_t pm_reader_position(const struct pm_reader *reader)
{
    return reader->offset - (reader->filled - reader->next);
}
