/* For test programs whose first argument chooses what they do. */
#ifndef TEST_CASES_H
#define TEST_CASES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct test_case {
    const char *name;
    void (*run)(void);
};

#define CASE(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }

/* `cases` ends with an empty one. */
static inline void run_case(const struct test_case *cases, const char *name)
{
    while (cases->name && (!name || strcmp(cases->name, name) != 0))
        cases++;
    if (!cases->name) {
        fprintf(stderr, "no such case\n");
        exit(2);
    }
    cases->run();
}

#endif
