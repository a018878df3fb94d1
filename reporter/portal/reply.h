/* Answers to requests. A NULL response means that memory ran out, and closes the connection. */
#ifndef PM_REPLY_H
#define PM_REPLY_H

#include <jansson.h>
#include <microhttpd.h>

#define PM_JSON_TYPE "application/json"

struct pm_reply {
    unsigned status;
    struct MHD_Response *response;
};

struct pm_reply pm_reply_empty(unsigned status);

/* These take over `text`, which came from malloc, and `value`. */
struct pm_reply pm_reply_text(unsigned status, const char *type, char *text);
struct pm_reply pm_reply_json(unsigned status, json_t *value);

/* {"error": TEXT}, with the headers that the status calls for. */
struct pm_reply pm_reply_error(unsigned status, const char *text);

void pm_reply_header(struct pm_reply reply, const char *name, const char *value);

/* Adds the headers that every answer has, and hands it to the library. */
enum MHD_Result pm_reply_send(struct MHD_Connection *connection, struct pm_reply reply);

#endif
