/* Bounds how much JSON is parsed at once, since a tree takes many times the size of its text. */
#ifndef PM_BUDGET_H
#define PM_BUDGET_H

#include <stddef.h>

/* Waits in line until there is room to parse `bytes` of text. A text larger than the whole budget
 * is parsed alone. To avoid deadlock, a thread holds one share at a time, and takes it before it
 * borrows a connection. */
void pm_budget_take(size_t bytes);
void pm_budget_give_back(size_t bytes);

#endif
