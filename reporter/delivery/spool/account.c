#include "reporter/delivery/spool/account.h"

#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

int pm_account_of_sender(const struct pm_config *config, struct pm_account *account,
                         struct pm_error *error)
{
    const char *name = config->slurm.sender_user;

    *account = (struct pm_account){geteuid(), getegid(), ""};
    if (geteuid() != 0)
        return 0;
    const struct passwd *user = getpwnam(name ? name : "popmeter");
    if (!user && !name)
        user = getpwnam("nobody");
    if (!user)
        return pm_fail(error, "there is no user \"%s\" to send reports", name ? name : "popmeter");
    if (user->pw_uid == 0)
        return pm_fail(error, "sender_user must not be root");
    account->uid = user->pw_uid;
    account->gid = user->pw_gid;
    snprintf(account->name, sizeof account->name, "%s", user->pw_name);
    return 0;
}

int pm_account_become(const struct pm_account *account, struct pm_error *error)
{
    if (geteuid() != 0)
        return 0;
    if ((*account->name ? initgroups(account->name, account->gid) : setgroups(0, NULL)) < 0 ||
        setgid(account->gid) < 0 || setuid(account->uid) < 0)
        return pm_fail(error, "cannot become user %u: %m", account->uid);
    /* Other processes of that user must not read this one's memory or descriptors. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return pm_fail(error, "cannot give up privileges: %m");
    return 0;
}

int pm_detach(struct pm_error *error)
{
    sigset_t none;

    if (daemon(0, 0) < 0)
        return pm_fail(error, "cannot detach: %m");
    sigemptyset(&none);
    return sigprocmask(SIG_SETMASK, &none, NULL);
}
