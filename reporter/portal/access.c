#include "reporter/portal/access.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "reporter/delivery/spool/credential.h"

enum { UNAUTHORIZED = 401, FORBIDDEN = 403 };
enum { PASSWD_BYTES = 4096, GROUP_BYTES = 1 << 20 /* holds its members' names */, GROUPS = 1024 };

static bool is_in_group(const char *user, const char *name)
{
    char account_text[PASSWD_BYTES], *group_text = malloc(GROUP_BYTES);
    struct passwd account, *has_account = NULL;
    struct group group, *has_group = NULL;
    gid_t groups[GROUPS];
    int count = GROUPS;
    bool member = false;

    if (group_text)
        getgrnam_r(name, &group, group_text, GROUP_BYTES, &has_group);
    getpwnam_r(user, &account, account_text, sizeof account_text, &has_account);
    /* Directory services often leave a group's list of members empty, so ask from the user's side.
     */
    if (has_group && has_account && getgrouplist(user, account.pw_gid, groups, &count) >= 0)
        for (int i = 0; i < count; i++)
            member |= groups[i] == group.gr_gid;
    free(group_text);
    return member;
}

static bool is_staff(const struct pm_access *access, const char *user)
{
    for (const char *rest = access->staff; rest && *(rest += strspn(rest, ", "));) {
        int length = strcspn(rest, ", ");
        char name[PM_USER_MAX];

        snprintf(name, sizeof name, "%.*s", length, rest);
        if (name[0] == '@' ? is_in_group(user, name + 1) : strcmp(name, user) == 0)
            return true;
        rest += length;
    }
    return false;
}

static int become_user(const struct pm_access *access, const char *user, const char *via,
                       struct pm_viewer *viewer, struct pm_error *error)
{
    /* A name that is cut short would be somebody else's. */
    if (!*user || strlen(user) >= sizeof viewer->user)
        return pm_fail(error, "the user's name is empty or too long");
    snprintf(viewer->user, sizeof viewer->user, "%s", user);
    viewer->role = is_staff(access, user) ? PM_ROLE_STAFF : PM_ROLE_USER;
    viewer->via = via;
    return 0;
}

static int identify_by_munge(const struct pm_access *access, const char *credential,
                             struct pm_viewer *viewer, struct pm_error *error)
{
    char text[PASSWD_BYTES];
    struct passwd account, *found = NULL;
    uid_t uid;

    if (pm_credential_check(access->munge_socket, credential, &uid, error) < 0)
        return -1;
    getpwuid_r(uid, &account, text, sizeof text, &found);
    if (!found)
        return pm_fail(error, "the portal's host knows no user with uid %u", (unsigned)uid);
    return become_user(access, account.pw_name, "munge", viewer, error);
}

static int identify_by_token(const struct pm_access *access, const char *token,
                             struct pm_viewer *viewer, struct pm_error *error)
{
    bool ingest = pm_secret_matches(access->ingest_token, token);
    bool admin = pm_secret_matches(access->admin_token, token);

    if (!ingest && !admin)
        return pm_fail(error, "the token is wrong");
    viewer->role = ingest ? PM_ROLE_INGEST : PM_ROLE_STAFF;
    viewer->via = "token";
    return 0;
}

/* What follows the scheme in an Authorization header, or NULL if it has another. */
static const char *after_scheme(const char *header, const char *scheme)
{
    size_t length = strlen(scheme);

    if (!header || strncasecmp(header, scheme, length) != 0 || header[length] != ' ')
        return NULL;
    return header + length + strspn(header + length, " ");
}

/* The first kind of claim that is present decides: a wrong one never falls back on another. */
static int identify(const struct pm_access *access, const struct pm_claims *claims,
                    struct pm_viewer *viewer, struct pm_error *error)
{
    const char *token = after_scheme(claims->authorization, "Bearer");
    const char *credential = after_scheme(claims->authorization, "Munge");
    char user[PM_USER_MAX];

    if (token)
        return identify_by_token(access, token, viewer, error);
    if (credential)
        return identify_by_munge(access, credential, viewer, error);
    /* The address proves nothing: on a shared host, anyone can connect from loopback. */
    if (access->proxy_secret[0] && claims->proxy_user && *claims->proxy_user) {
        if (!claims->proxy_secret || !pm_secret_matches(access->proxy_secret, claims->proxy_secret))
            return pm_fail(error, "%s counts only with the proxy's secret", access->user_header);
        return become_user(access, claims->proxy_user, "proxy", viewer, error);
    }
    if (!claims->session)
        return pm_fail(error, "not logged in");
    if (!pm_ticket_find(PM_TICKET_SESSION, claims->session, false, user))
        return pm_fail(error, "the session has ended; log in again");
    if (*user)
        return become_user(access, user, "session", viewer, error);
    viewer->role = PM_ROLE_STAFF;
    viewer->via = "session";
    return 0;
}

static const char *reason_to_refuse(const struct pm_viewer *viewer, enum pm_audience audience)
{
    if (audience == PM_FOR_INGEST)
        return viewer->role == PM_ROLE_INGEST ? NULL : "only the ingest token can post";
    if (viewer->role == PM_ROLE_INGEST)
        return "the ingest token can only post";
    if (audience == PM_FOR_STAFF && viewer->role != PM_ROLE_STAFF)
        return "only staff can see this";
    /* Else a session could renew itself for ever. */
    if (audience == PM_FOR_COMMANDS && strcmp(viewer->via, "token") != 0 &&
        strcmp(viewer->via, "munge") != 0)
        return "this takes MUNGE or the admin token";
    return NULL;
}

int pm_access_admit(const struct pm_access *access, const struct pm_claims *claims,
                    enum pm_audience audience, struct pm_viewer *viewer, struct pm_error *error)
{
    *viewer = (struct pm_viewer){.role = PM_ROLE_NOBODY};
    if (audience == PM_FOR_ANYONE)
        return 0;
    if (identify(access, claims, viewer, error) < 0) {
        if (audience == PM_FOR_INGEST && !after_scheme(claims->authorization, "Bearer"))
            pm_fail(error, "posting takes the header \"Authorization: Bearer INGEST_TOKEN\"");
        return UNAUTHORIZED;
    }

    const char *reason = reason_to_refuse(viewer, audience);
    if (!reason)
        return 0;
    pm_fail(error, "%s", reason);
    return FORBIDDEN;
}

int pm_access_confine(const struct pm_viewer *viewer, struct pm_filter *filter,
                      struct pm_error *error)
{
    const char *asked = filter->names[PM_FIELD_USER];

    if (viewer->role == PM_ROLE_STAFF)
        return 0;
    if (asked && strcmp(asked, viewer->user) != 0) {
        pm_fail(error, "only staff can see another user's jobs");
        return FORBIDDEN;
    }
    /* For any other role the name is empty, which no job's user is. */
    filter->names[PM_FIELD_USER] = viewer->user;
    return 0;
}

bool pm_access_redeem(const struct pm_access *access, const char *token, char user[PM_USER_MAX])
{
    user[0] = '\0';
    return pm_secret_matches(access->admin_token, token) ||
           pm_ticket_find(PM_TICKET_LINK, token, true, user);
}
