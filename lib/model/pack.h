/* A compact encoding for buffers that are mostly zero, such as a summary.
 *
 * The buffer is read as 8-byte words. The encoding is a series of runs, each of which is two 32-bit
 * counts, of zero words and of other words, followed by those other words. The runs cover the whole
 * buffer. Counts have the machine's byte order. Stored reports hold this encoding. */
#ifndef PM_PACK_H
#define PM_PACK_H

#include <stddef.h>

/* The largest encoding of `size` bytes. */
#define PM_PACKED_MAX(size) ((size) + 8)

/* `size` is a multiple of 8, below 32 GiB. The caller frees the result; NULL without memory. */
void *pm_pack(const void *data, size_t size, size_t *packed_size);

/* Fills all of `data`. Returns -1, with `data` undefined, unless `packed` encodes exactly `size`
 * bytes. Neither buffer has to be aligned. */
int pm_unpack(const void *packed, size_t packed_size, void *data, size_t size);

#endif
