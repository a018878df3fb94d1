#include "config.h"

#include "reporter/delivery/spool/credential.h"

#include <stdlib.h>
#include <string.h>

#ifdef HAVE_MUNGE
#include <munge.h>

/* Without it, a credential that a user gave to any other service could be brought here. */
static const char purpose[] = "popmeter-portal";
enum { PURPOSE_LENGTH = sizeof purpose - 1, LIFE_SECONDS = 120 };

static munge_ctx_t open_context(const char *socket, struct pm_error *error)
{
    munge_ctx_t context = munge_ctx_create();

    if (context && (!socket || munge_ctx_set(context, MUNGE_OPT_SOCKET, socket) == EMUNGE_SUCCESS))
        return context;
    munge_ctx_destroy(context);
    pm_fail(error, "out of memory");
    return NULL;
}

char *pm_credential_make(const char *socket, struct pm_error *error)
{
    munge_ctx_t context = open_context(socket, error);
    char *credential = NULL;

    if (!context)
        return NULL;
    munge_ctx_set(context, MUNGE_OPT_TTL, LIFE_SECONDS);
    if (munge_encode(&credential, context, purpose, PURPOSE_LENGTH) != EMUNGE_SUCCESS)
        pm_fail(error, "MUNGE gave no credential: %s", munge_ctx_strerror(context));
    munge_ctx_destroy(context);
    return credential;
}

int pm_credential_check(const char *socket, const char *credential, uid_t *uid,
                        struct pm_error *error)
{
    munge_ctx_t context = open_context(socket, error);
    void *payload = NULL;
    int length = 0, result = 0;

    if (!context)
        return -1;
    /* The uid is filled in for a replayed or expired credential too: only the code tells. */
    munge_err_t code = munge_decode(credential, context, &payload, &length, uid, NULL);
    if (code != EMUNGE_SUCCESS)
        result =
            pm_fail(error, "the portal's MUNGE refused the credential: %s", munge_strerror(code));
    else if (length != PURPOSE_LENGTH || memcmp(payload, purpose, PURPOSE_LENGTH) != 0)
        result = pm_fail(error, "the MUNGE credential's payload must be \"%s\"", purpose);
    free(payload);
    munge_ctx_destroy(context);
    return result;
}

#else

char *pm_credential_make(const char *socket, struct pm_error *error)
{
    (void)socket;
    pm_fail(error, "this installation was built without MUNGE");
    return NULL;
}

int pm_credential_check(const char *socket, const char *credential, uid_t *uid,
                        struct pm_error *error)
{
    (void)socket, (void)credential, (void)uid;
    return pm_fail(error, "the portal was built without MUNGE");
}

#endif
