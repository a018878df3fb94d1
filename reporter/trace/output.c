#include "reporter/trace/output.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

struct pm_output pm_output_open(const char *name)
{
    FILE *file = fopen(name, "we");
    return (struct pm_output){name, file, file ? 0 : errno};
}

void pm_output_bytes(struct pm_output *out, const void *bytes, size_t size)
{
    if (!out->error && fwrite_unlocked(bytes, 1, size, out->file) != size)
        out->error = errno;
}

void pm_output_text(struct pm_output *out, const char *text)
{
    pm_output_bytes(out, text, strlen(text));
}

void pm_output_print(struct pm_output *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!out->error && vfprintf(out->file, format, arguments) < 0)
        out->error = errno;
    va_end(arguments);
}

static int take(const char *bytes, size_t size, void *out)
{
    pm_output_bytes(out, bytes, size);
    return 0;
}

void pm_output_json(struct pm_output *out, const json_t *value, const char *after)
{
    if (!out->error && json_dump_callback(value, take, out, JSON_COMPACT) < 0)
        out->error = ENOMEM;
    pm_output_text(out, after);
}

int pm_output_close(struct pm_output *out, struct pm_error *error)
{
    if (out->file && fclose(out->file) != 0 && !out->error)
        out->error = errno;
    return out->error ? pm_fail(error, "cannot write %s: %s", out->name, strerror(out->error)) : 0;
}
