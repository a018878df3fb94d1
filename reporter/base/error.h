/* The one error convention: a function that can fail returns -1 or NULL and fills a pm_error. */
#ifndef PM_ERROR_H
#define PM_ERROR_H

struct pm_error {
    char text[512]; /* for a person: the cause, without "popmeter:" or a newline */
};

/* Fills `error` and returns -1. `%m` gives errno's text; errno is kept. */
int pm_fail(struct pm_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes "popmeter: TEXT" as one line on stderr, with control characters made harmless. */
void pm_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
