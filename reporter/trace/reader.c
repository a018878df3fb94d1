#include "reporter/trace/reader.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "reporter/trace/progress.h"

void pm_reader_open(struct pm_reader *reader, const char *path, uint64_t size, int thread)
{
    reader->path = path;
    reader->offset = sizeof(struct pm_trace_header);
    reader->size = size;
    reader->next = reader->filled = 0;
    reader->request = thread;
    reader->entry.type = 0;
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

static bool decode(struct pm_reader *reader, struct pm_record *record)
{
    while (reader->filled - reader->next < PM_TRACE_RECORD_BYTES && reader->offset < reader->size)
        fetch(reader);
    const uint8_t *from = reader->bytes + reader->next, *end = reader->bytes + reader->filled;
    if (from == end)
        return false;
    bool packed = *from & PM_RECORD_PACKED;
    record->type = *from++ & ~PM_RECORD_PACKED;
    if (record->type == 0 || record->type >= PM_RECORD_TYPES ||
        (packed && !pm_record_shapes[record->type].packed_bytes)) {
        reader->damaged = true;
        return false;
    }

    struct pm_record_shape shape = pm_record_shapes[record->type];
    if (packed) {
        uint64_t word = 0;
        if (end - from < shape.packed_bytes - 1)
            return false;
        for (int i = 0; i < shape.packed_bytes - 1; i++)
            word |= (uint64_t)from[i] << 8 * i;
        for (int i = 0; i < shape.numbers; word >>= shape.bits[i++])
            record->number[i] = word & ((UINT64_C(1) << shape.bits[i]) - 1);
        reader->next += shape.packed_bytes;
        return true;
    }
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

bool pm_reader_next(struct pm_reader *reader, struct pm_record *record)
{
    uint64_t *number = record->number;

    if (reader->entry.type) {
        *record = reader->entry;
        reader->entry.type = 0;
        return true;
    }
    if (!decode(reader, record))
        return false;
    switch (record->type) {
    case PM_RECORD_NEXT:
        reader->entry = (struct pm_record){.type = PM_RECORD_ENTER,
                                           .number = {number[1], number[2], number[2]}};
        record->type = PM_RECORD_LEAVE;
        number[1] = 1;
        break;
    case PM_RECORD_DONE_LATELY:
        record->type = PM_RECORD_DONE;
        number[0] = reader->request - number[0] * PM_TRACE_THREADS;
        break;
    case PM_RECORD_SEND:
    case PM_RECORD_POST:
    case PM_RECORD_POST_ANY:
    case PM_RECORD_COLLECTIVE:
        if (number[3])
            number[3] = reader->request += PM_TRACE_THREADS;
        break;
    default:
        break;
    }
    return true;
}

uint64_t pm_reader_position(const struct pm_reader *reader)
{
    return reader->offset - (reader->filled - reader->next);
}
