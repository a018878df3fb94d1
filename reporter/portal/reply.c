#include "reporter/portal/reply.h"

#include <stdlib.h>
#include <string.h>

#include "reporter/view/web/web.h"

struct pm_reply pm_reply_empty(unsigned status)
{
    return (struct pm_reply){status,
                             MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT)};
}

struct pm_reply pm_reply_text(unsigned status, const char *type, char *text)
{
    struct pm_reply reply = {status, NULL};

    if (text)
        reply.response = MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);
    if (!reply.response)
        free(text);
    pm_reply_header(reply, "Content-Type", type);
    return reply;
}

struct pm_reply pm_reply_json(unsigned status, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(14));

    json_decref(value);
    return pm_reply_text(status, PM_JSON_TYPE, text);
}

/* A message may quote bytes that are not UTF-8, or may have been cut inside a character. */
static json_t *lenient_string(const char *text)
{
    json_t *string = json_string(text);
    char *ascii = string ? NULL : strdup(text);

    for (char *c = ascii; c && *c; c++)
        *c = *c & 0x80 ? '?' : *c;
    if (ascii)
        string = json_string(ascii);
    free(ascii);
    return string;
}

struct pm_reply pm_reply_error(unsigned status, const char *text)
{
    struct pm_reply reply = pm_reply_json(status, json_pack("{so}", "error", lenient_string(text)));

    if (status == MHD_HTTP_UNAUTHORIZED)
        pm_reply_header(reply, "WWW-Authenticate", "Bearer realm=\"popmeter\"");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        pm_reply_header(reply, "Retry-After", "2");
    if (status == MHD_HTTP_INSUFFICIENT_STORAGE)
        pm_reply_header(reply, "Retry-After", "60");
    return reply;
}

void pm_reply_header(struct pm_reply reply, const char *name, const char *value)
{
    if (reply.response)
        MHD_add_response_header(reply.response, name, value);
}

enum MHD_Result pm_reply_send(struct MHD_Connection *connection, struct pm_reply reply)
{
    if (!reply.response)
        return MHD_NO;
    pm_reply_header(reply, "Content-Security-Policy", PM_WEB_POLICY);
    pm_reply_header(reply, "X-Content-Type-Options", "nosniff");
    pm_reply_header(reply, "Referrer-Policy", "no-referrer");
    pm_reply_header(reply, "Cross-Origin-Resource-Policy", "same-origin");
    if (!MHD_get_response_header(reply.response, "Cache-Control"))
        pm_reply_header(reply, "Cache-Control", "no-store");

    enum MHD_Result result = MHD_queue_response(connection, reply.status, reply.response);
    MHD_destroy_response(reply.response);
    return result;
}
