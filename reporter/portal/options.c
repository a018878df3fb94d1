#include "reporter/portal/options.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/portal/listen.h"

const char pm_portal_usage[] =
    "Usage: popmeter portal [OPTION]...\n"
    "       popmeter portal backup [--db FILE] COPY\n"
    "       popmeter portal prune [--db FILE] --older-than DAYS [--dry-run]\n"
    "Stores reports and serves them to browsers. With no options it is a portal of\n"
    "your own: it listens on loopback and prints a link that logs you in.\n\n"
    "  --db FILE               the database (~/.local/share/popmeter/portal.db)\n"
    "  --listen HOST:PORT      the address (" PM_DEFAULT_ADDRESS "); port 0 is any\n"
    "  --ingest-token-file F   holds the token that may post reports\n"
    "  --admin-token-file F    holds the token that may read all jobs\n"
    "  --staff NAME,@GROUP...  the users who see all jobs\n"
    "  --proxy-secret-file F   trust a reverse proxy that sends this secret\n"
    "  --user-header NAME      where that proxy names the user (X-Remote-User)\n"
    "  --munge-socket PATH     the MUNGE daemon that vouches for command lines\n"
    "  --url URL               the portal's address as browsers reach it\n"
    "  --config FILE           popmeter.conf, for the bands and the advice's wording\n"
    "  --timeout SECONDS       for a client to send a request (15)\n"
    "  --link-life SECONDS     for which a login link works (300)\n";

/* The letter tells which actions take an option: capitals are for prune, and 'd' is for all. */
static const struct option table[] = {
    {"db", required_argument, NULL, 'd'},
    {"listen", required_argument, NULL, 'l'},
    {"ingest-token-file", required_argument, NULL, 'i'},
    {"admin-token-file", required_argument, NULL, 'a'},
    {"staff", required_argument, NULL, 's'},
    {"proxy-secret-file", required_argument, NULL, 'p'},
    {"user-header", required_argument, NULL, 'r'},
    {"munge-socket", required_argument, NULL, 'm'},
    {"url", required_argument, NULL, 'u'},
    {"config", required_argument, NULL, 'c'},
    {"timeout", required_argument, NULL, 't'},
    {"link-life", required_argument, NULL, 'k'},
    {"older-than", required_argument, NULL, 'O'},
    {"dry-run", no_argument, NULL, 'N'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static int read_number(const char *name, double low, double high, double *number,
                       struct pm_error *error)
{
    char *end;

    *number = strtod(optarg, &end);
    if (*end || !(*number >= low && *number <= high))
        return pm_fail(error, "--%s takes a number from %g to %g, not \"%s\"", name, low, high,
                       optarg);
    return 0;
}

static int take_option(const struct option *option, struct pm_portal_options *options,
                       struct pm_error *error)
{
    const char **texts[] = {['d'] = &options->db,
                            ['l'] = &options->listen,
                            ['i'] = &options->ingest_token_file,
                            ['a'] = &options->admin_token_file,
                            ['s'] = &options->staff,
                            ['p'] = &options->proxy_secret_file,
                            ['r'] = &options->user_header,
                            ['m'] = &options->munge_socket,
                            ['u'] = &options->url,
                            ['c'] = &options->config};

    if (option->has_arg && !*optarg)
        return pm_fail(error, "--%s needs a value", option->name);
    switch (option->val) {
    case 't':
        return read_number(option->name, 1, 3600, &options->timeout_seconds, error);
    case 'k':
        return read_number(option->name, 1, 86400, &options->link_seconds, error);
    case 'O':
        return read_number(option->name, 0, 100000, &options->older_than_days, error);
    case 'N':
        options->dry_run = true;
        return 0;
    default:
        if (*texts[option->val])
            return pm_fail(error, "--%s is given twice", option->name);
        *texts[option->val] = optarg;
        return 0;
    }
}

static int take_words(int count, char **words, struct pm_portal_options *options,
                      struct pm_error *error)
{
    int used = 0;

    if (count > 0 && strcmp(words[0], "prune") == 0) {
        options->action = PM_PORTAL_PRUNE;
        used = 1;
        if (isnan(options->older_than_days))
            return pm_fail(error, "prune needs --older-than DAYS");
    } else if (count > 0 && strcmp(words[0], "backup") == 0) {
        if (count < 2)
            return pm_fail(error, "backup needs the name of the copy");
        options->action = PM_PORTAL_BACKUP;
        options->copy = words[1];
        used = 2;
    }
    return count > used ? pm_fail(error, "did not expect \"%s\"", words[used]) : 0;
}

int pm_portal_parse_options(int argc, char **argv, struct pm_portal_options *options,
                            struct pm_error *error)
{
    const char *for_serving = NULL, *for_pruning = NULL;
    int letter, index;

    *options = (struct pm_portal_options){
        .timeout_seconds = 15, .link_seconds = 300, .older_than_days = NAN};
    while ((letter = getopt_long(argc, argv, ":h", table, &index)) != -1) {
        if (letter == 'h') {
            options->action = PM_PORTAL_HELP;
            return 0;
        }
        if (letter == '?' || letter == ':')
            return pm_fail(error, letter == '?' ? "there is no option %s" : "%s needs a value",
                           argv[optind - 1]);
        if (take_option(&table[index], options, error) < 0)
            return -1;
        if (letter != 'd')
            *(letter < 'a' ? &for_pruning : &for_serving) = table[index].name;
    }
    if (take_words(argc - optind, argv + optind, options, error) < 0)
        return -1;
    if (for_pruning && options->action != PM_PORTAL_PRUNE)
        return pm_fail(error, "--%s goes with \"popmeter portal prune\"", for_pruning);
    if (for_serving && options->action != PM_PORTAL_SERVE)
        return pm_fail(error, "--%s does not go with \"%s\"", for_serving, argv[optind]);
    if (options->user_header && !options->proxy_secret_file)
        return pm_fail(error, "--user-header needs --proxy-secret-file");
    if (options->url && strncmp(options->url, "http://", 7) != 0 &&
        strncmp(options->url, "https://", 8) != 0)
        return pm_fail(error, "--url must start with http:// or https://");
    return 0;
}
