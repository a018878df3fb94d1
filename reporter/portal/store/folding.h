/* Functions for SQL that ignore letter case, in any alphabet:
 *   folded(TEXT)      the text in lower case
 *   folded_key(TEXT)  a hash of that, which is not negative; 0 for NULL */
#ifndef PM_FOLDING_H
#define PM_FOLDING_H

#include <sqlite3.h>

/* Returns SQLite's code. */
int pm_folding_register(sqlite3 *connection);

#endif
