#include "reporter/profile/parts.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

json_t *pm_profile_text(const char *text)
{
    char plain[256];

    if (!text)
        return json_null();
    snprintf(plain, sizeof plain, "%s", text);
    json_t *string = json_string(plain);
    for (char *at = plain; !string && *at; at++)
        *at = isascii(*at) ? *at : '?';
    return string ? string : json_string(plain);
}

static int by_weight(const void *left, const void *right, void *data)
{
    const double *weights = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    if (weights[a] != weights[b])
        return weights[a] < weights[b] ? 1 : -1;
    return (a > b) - (a < b);
}

void pm_profile_rank_by(const double *weights, uint32_t count, uint32_t *order)
{
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_weight, (void *)weights);
}
