/* Wording that several rules or views share. All of it is valid UTF-8. */
#ifndef PM_WORDS_H
#define PM_WORDS_H

#include <jansson.h>

#include "reporter/base/text.h"

/* A name from the report, cut to 32 bytes. Unlike pm_text_fit_name it does not depend on the
 * locale, so that a report has the same words wherever it is concluded. */
struct pm_phrase pm_words_name(const char *name);

/* The same for a function, whose name may have 60 bytes. */
struct pm_phrase pm_words_function(const char *name);

/* "Rank 3" or "Ranks 0-3,8", from sorted [first, last] pairs. */
struct pm_phrase pm_words_ranks(const json_t *ranges);

/* `before` and the name, or nothing if there is no name: " on n1". */
struct pm_phrase pm_words_optional(const char *before, const char *name);

/* " at solver.c:133" or " in solve", and "MPI_Recv at solver.c:133", for a row of "sites". */
struct pm_phrase pm_words_place(const json_t *site);
struct pm_phrase pm_words_site(const json_t *site);

/* Where serialization and transfer come from and how certain they are, or why they are missing. */
struct pm_phrase pm_words_split(const json_t *report);

/* The range of the parallel efficiency if waiting and work could not be told apart between polls,
 * or among a rank's threads. Empty if the doubt is small. */
struct pm_phrase pm_words_unclear_polls(const json_t *report);
struct pm_phrase pm_words_unclear_threads(const json_t *report);

/* The same for the last stretch of ranks that were killed. */
struct pm_phrase pm_words_unclassified(const json_t *report);

/* Why a run that is not good is too short for advice, or nothing. */
struct pm_phrase pm_words_no_advice(const json_t *report);

/* What the hardware counters cover, or why there are none. */
struct pm_phrase pm_words_counters(const json_t *report);

#endif
