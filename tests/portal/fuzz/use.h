/* What the commands and the portal do with a report. */
#ifndef FUZZ_USE_H
#define FUZZ_USE_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* Names the case that a crash, a hang or a broken promise belongs to. */
void begin_case(uint64_t seed);

/* Ends the program unless `holds`. */
void require(int holds, const char *promise, const char *detail);

/* A stream that discards what is written. */
FILE *nowhere(void);

/* Shows a valid report in every format, concludes it, and shows it again. */
void use_report(json_t *report);

/* Merges and compares an array of valid reports. */
void use_together(const json_t *reports);

#endif
