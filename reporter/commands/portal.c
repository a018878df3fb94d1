/* popmeter portal: serves, backs up or prunes the database, or writes a digest. */
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "reporter/portal/listen.h"
#include "reporter/portal/serve.h"

static const char USAGE[] =
    "Usage: popmeter portal [OPTION]...\n"
    "       popmeter portal backup [--db FILE] COPY\n"
    "       popmeter portal prune [--db FILE] --older-than DAYS [--dry-run]\n"
    "       popmeter portal digest [--db FILE] --user NAME | --account NAME\n"
    "                       [--format text|html] [--to YYYY-MM-DD] [--url URL] [--config FILE]\n"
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

/* Each action, and the letters of the options that it takes. */
static const struct {
    const char *word, *letters;
} actions[] = {[PM_PORTAL_SERVE] = {"", "dliasprmuctk"},
               [PM_PORTAL_BACKUP] = {"backup", "d"},
               [PM_PORTAL_PRUNE] = {"prune", "dON"},
               [PM_PORTAL_DIGEST] = {"digest", "ducUAFT"}};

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
    {"user", required_argument, NULL, 'U'},
    {"account", required_argument, NULL, 'A'},
    {"format", required_argument, NULL, 'F'},
    {"to", required_argument, NULL, 'T'},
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

/* Gives the last second of a local day. */
static int read_day(int64_t *second, struct pm_error *error)
{
    struct tm day = {.tm_hour = 23, .tm_min = 59, .tm_sec = 59, .tm_isdst = -1};
    const char *end = strptime(optarg, "%Y-%m-%d", &day);
    int typed = day.tm_mday;

    *second = mktime(&day);
    if (!end || *end || day.tm_mday != typed || day.tm_year < 71)
        return pm_fail(error, "--to takes a day as YYYY-MM-DD, not \"%s\"", optarg);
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
                            ['c'] = &options->config,
                            ['U'] = &options->user,
                            ['A'] = &options->account};

    if (option->has_arg && !*optarg)
        return pm_fail(error, "--%s needs a value", option->name);
    switch (option->val) {
    case 't':
        return read_number(option->name, 1, 3600, &options->timeout_seconds, error);
    case 'k':
        return read_number(option->name, 1, 86400, &options->link_seconds, error);
    case 'O':
        return read_number(option->name, 0, 100000, &options->older_than_days, error);
    case 'F':
        options->as_html = strcasecmp(optarg, "html") == 0;
        return options->as_html || strcasecmp(optarg, "text") == 0
                   ? 0
                   : pm_fail(error, "--format takes text or html, not \"%s\"", optarg);
    case 'T':
        return read_day(&options->week_end, error);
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
    } else if (count > 0 && strcmp(words[0], "digest") == 0) {
        options->action = PM_PORTAL_DIGEST;
        used = 1;
        if (!options->user == !options->account)
            return pm_fail(error, "digest needs either --user NAME or --account NAME");
    }
    return count > used ? pm_fail(error, "did not expect \"%s\"", words[used]) : 0;
}

static int refuse_option(const struct option *option, int action, struct pm_error *error)
{
    int owner = 0;

    while (!strchr(actions[owner].letters, option->val))
        owner++;
    if (owner == PM_PORTAL_SERVE)
        return pm_fail(error, "--%s does not go with \"%s\"", option->name, actions[action].word);
    return pm_fail(error, "--%s goes with \"popmeter portal %s\"", option->name,
                   actions[owner].word);
}

static int parse_options(int argc, char **argv, struct pm_portal_options *options,
                         struct pm_error *error)
{
    bool given[sizeof table / sizeof *table] = {0};
    int letter, index;

    *options = (struct pm_portal_options){
        .timeout_seconds = 15, .link_seconds = 300, .older_than_days = NAN, .week_end = time(NULL)};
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
        given[index] = true;
    }
    if (take_words(argc - optind, argv + optind, options, error) < 0)
        return -1;
    for (index = 0; table[index].name; index++)
        if (given[index] && !strchr(actions[options->action].letters, table[index].val))
            return refuse_option(&table[index], options->action, error);
    if (options->user_header && !options->proxy_secret_file)
        return pm_fail(error, "--user-header needs --proxy-secret-file");
    if (options->url && strncmp(options->url, "http://", 7) != 0 &&
        strncmp(options->url, "https://", 8) != 0)
        return pm_fail(error, "--url must start with http:// or https://");
    return 0;
}

int main(int argc, char **argv)
{
    struct pm_portal_options options;
    struct pm_error error;

    if (parse_options(argc, argv, &options, &error) < 0) {
        pm_warn("%s; see popmeter portal --help", error.text);
        return 2;
    }
    if (options.action == PM_PORTAL_HELP) {
        fputs(USAGE, stdout);
        return 0;
    }
    if (pm_portal_run(options, &error) < 0) {
        pm_warn("%s", error.text);
        return 1;
    }
    return 0;
}
