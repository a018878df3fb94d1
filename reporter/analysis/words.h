/* Pieces of the sentences that the analysis writes. All are valid UTF-8, and short. */
#ifndef PM_WORDS_H
#define PM_WORDS_H

#include <jansson.h>

#include "reporter/report/text.h"

/* A name from the report, cut to 32 bytes. Unlike pm_text_fit_name it does not depend on the
 * locale, so that a report has the same words wherever it is concluded. */
struct pm_phrase pm_words_name(const char *name);

/* "Rank 3" or "Ranks 0-3,8", from sorted [first, last] pairs. */
struct pm_phrase pm_words_ranks(const json_t *ranges);

/* `before` and the name, or nothing if there is no name: " on n1". */
struct pm_phrase pm_words_optional(const char *before, const char *name);

/* "MPI_Recv at solver.c:133", for a row of "sites". */
struct pm_phrase pm_words_site(const json_t *site);

#endif
