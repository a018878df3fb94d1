/* Bounds how much JSON is parsed at once, since a tree takes many times the size of its text. */
#ifndef PM_BUDGET_H
#define PM_BUDGET_H

#include <stddef.h>

/* Waits its turn until there is room for a tree of `bytes` of text. The largest go alone. A thread
 * holds one share at a time, and takes it before it borrows a connection. */
void pm_budget_take(size_t bytes);
void pm_budget_give_back(size_t bytes);

#endif
