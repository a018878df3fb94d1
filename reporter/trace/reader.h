/* Reads the records of one raw stream. It holds no descriptor, so any number may be open. */
#ifndef PM_TRACE_READER_H
#define PM_TRACE_READER_H

#include <stdbool.h>
#include <stddef.h>

#include "lib/trace/format.h"

struct pm_record {
    enum pm_record_type type;
    uint64_t number[PM_TRACE_NUMBERS];
    const char *text[2]; /* valid until the next read */
};

struct pm_reader {
    const char *path;
    uint64_t offset, size; /* of the next byte to fetch, and of the stream */
    size_t next, filled;
    uint64_t request;       /* the latest that was started */
    struct pm_record entry; /* the second half of a NEXT, if its type is set */
    bool damaged;           /* it stopped at something that is not a record, or could not be read */
    uint8_t bytes[16 << 10];
};

/* Reads no further than `size`, so that all passes over a growing stream agree. */
void pm_reader_open(struct pm_reader *reader, const char *path, uint64_t size, int thread);

/* False at the end, which a record that is cut short is too. Short forms are spelled out: there is
 * no NEXT or DONE_LATELY, and each request has its number. */
bool pm_reader_next(struct pm_reader *reader, struct pm_record *record);

/* The offset in the stream just past the last record read. */
uint64_t pm_reader_position(const struct pm_reader *reader);

#endif
