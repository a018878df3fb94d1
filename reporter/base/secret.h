/* Tokens: making, reading and comparing them. */
#ifndef PM_SECRET_H
#define PM_SECRET_H

#include <stdbool.h>

#include "reporter/base/error.h"

enum { PM_SECRET_MAX = 1024 /* bytes, with the final zero */, PM_SECRET_RANDOM = 41 };

/* 160 random bits in hexadecimal. */
int pm_secret_generate(char secret[PM_SECRET_RANDOM], struct pm_error *error);

/* The one word in a file. No message quotes it. */
int pm_secret_read(const char *path, char secret[PM_SECRET_MAX], struct pm_error *error);

/* The time taken does not depend on where they differ. An empty `secret` matches nothing. */
bool pm_secret_matches(const char *secret, const char *offered);

#endif
