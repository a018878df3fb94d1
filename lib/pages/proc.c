#include "lib/pages/proc.h"

#include <string.h>

#include "lib/model/page.h"

/* Not strtoull, which may set errno and takes several times as long. */
static bool next_number(const char **text, uint64_t *value)
{
    const char *at = *text;

    while (*at == ' ' || *at == '\t')
        at++;
    const char *start = at;
    for (*value = 0; *at >= '0' && *at <= '9'; at++)
        *value = *value * 10 + (uint64_t)(*at - '0');
    *text = at;
    return at > start;
}

bool pm_parse_schedstat(const char *text, struct pm_schedstat *out)
{
    return next_number(&text, &out->cpu_ns) && next_number(&text, &out->queued_ns) &&
           next_number(&text, &out->turns) && out->turns > 0;
}

bool pm_parse_labelled(const char *text, const char *label, uint64_t *value)
{
    const char *at = strstr(text, label);

    if (at)
        at += strlen(label);
    return at && next_number(&at, value);
}

bool pm_parse_io(const char *text, const struct pm_io_counts *own, struct pm_io_counts *out)
{
    static const char *const labels[PM_IO_COUNTS] = {"rchar:", "wchar:", "syscr:", "syscw:"};

    for (int i = 0; i < PM_IO_COUNTS; i++) {
        if (!pm_parse_labelled(text, labels[i], &out->calls[i]))
            return false;
        out->calls[i] = pm_excess(out->calls[i], own->calls[i]);
    }
    return pm_parse_labelled(text, "\nread_bytes:", &out->fetched) &&
           pm_parse_labelled(text, "\nwrite_bytes:", &out->sent);
}
