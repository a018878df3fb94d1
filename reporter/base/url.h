/* Addresses with a query. */
#ifndef PM_URL_H
#define PM_URL_H

/* `base`, followed by pairs of a name and a value up to a NULL name. Values are percent-encoded,
 * and a pair whose value is NULL is left out. The result is to be freed; NULL if memory ran out. */
char *pm_url_build(const char *base, ...) __attribute__((sentinel));

#endif
