#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "reporter/base/config.h"

static struct pm_error error;

static struct pm_config *parse_bytes(const char *bytes, size_t size)
{
    char path[32];
    int fd = memfd_create("config", 0);

    assert_int_equal(write(fd, bytes, size), size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct pm_config *config = pm_config_read(path, &error);
    close(fd);
    return config;
}

static struct pm_config *parse(const char *text)
{
    return parse_bytes(text, strlen(text));
}

static void defaults_monitor_nothing_and_post_nothing(void **state)
{
    struct pm_config *config = pm_config_read(NULL, &error);

    (void)state;
    assert_false(config->slurm.default_on || pm_config_posts(config));
    assert_true(config->monitor.box && config->bands.good == 0.8 && config->bands.fair == 0.6);
    pm_config_free(config);
}

static void files_as_people_type_them_mean_the_same(void **state)
{
    static const char *const files[] = {
        "[slurm]\ndefault = on\nexclude_users = a,b\nspool_size = 2048\n[portal]\nurl = http://p\n",
        "\xef\xbb\xbf[slurm]\r\ndefault=on\r\nexclude_users=a b\r\nspool_size=2K\r\n\r\n"
        "[portal]\r\nurl=http://p/",
        "[ Slurm ]\n  DEFAULT : Yes\n\texclude_users = a\n  exclude_users = b,\n"
        "  Spool_Size = 2 KiB  \n[PORTAL]\n  URL = HTTP://p\n",
        "# site\n[slurm] ; jobs\ndefault = \"on\" # all\nexclude_users = 'a', 'b' ; two\n"
        "spool_size = 2k\n[portal]\nurl = 'http://p'\ntoken_file =\n",
        "[slurm]\n\u00a0default =\u00a0on\nexclude_users = a,\u00a0b\u00a0\n"
        "spool_size\u00a0= 2\u00a0K\n[portal]\nurl = http://p\n",
    };

    (void)state;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        struct pm_config *config = parse(files[i]);
        assert_non_null(config);
        assert_true(config->slurm.default_on && config->slurm.spool_bytes == 2048);
        assert_string_equal(config->slurm.exclude_users, "a,b");
        assert_string_equal(config->portal.public_url, "http://p");
        assert_null(config->portal.token_file);
        pm_config_free(config);
    }
}

static void a_mistake_is_named_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"[slurm]\n\ndefault = maybe", ":3: default must be on or off"},
        {"[slurm]\ndefualt = on", ":2: [slurm] has no key \"defualt\"; it has default,"},
        {"[slurm]\nurl = http://p", ":2: \"url\" belongs under [portal]"},
        {"default = on", ":1: \"default\" belongs under [slurm]"},
        {"[other]\nx = 1", ":2: \"x\" is not under"},
        {"[slurm]\ndefault on\nx = 1", ":2: expected [section] or key = value"},
        {"[slurm]\ndefault = on\ndefault = off", ":3: default is already set on line 2"},
        {"[slurm]\nspool = here", ":2: spool must be a path"},
        {"[slurm]\nspool_size = -1", ":2: spool_size must be a size"},
        {"[monitor]\nmin_seconds = nan", ":2: min_seconds must be a time"},
        {"[bands]\ngood = 0,8", ":2: good must be a share"},
        {"[bands]\ngood = 80", ":2: good must be a share"},
        {"[bands]\n\ngood = 0.5", ":3: fair (0.6) must not be above good (0.5)"},
        {"[portal]\nurl = p.example.org", ":2: url must start with http"},
        {"[advice]\nlink = http://p", ":2: [advice] needs the name of a rule"},
        {"[slurm]\rdefault = on\r", ":1: expected UTF-8 text"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_null(parse(cases[i][0]));
        if (!strstr(error.text, cases[i][1]))
            fail_msg("%s lacks %s", error.text, cases[i][1]);
    }
    assert_null(parse_bytes("\xff\xfe[\0s\0]\0\n\0", 10));
    assert_non_null(strstr(error.text, ":1: expected UTF-8 text"));
}

static void long_lines_are_whole(void **state)
{
    char words[1024] = "", file[1100];

    (void)state;
    for (int i = 0, used = 0; i < 150; i++) {
        used += sprintf(words + used, "%s#%d", i ? " " : "see ", i);
        snprintf(file, sizeof file, "[Advice.Slow_Node]\nnext_step = %s\nenabled = no\n", words);
        struct pm_config *config = parse(file);
        const struct pm_config_advice *advice = pm_config_advice(config, "slow_node");
        assert_string_equal(advice->next_step, words);
        assert_false(advice->enabled);
        pm_config_free(config);
    }
}

static void any_bytes_give_settings_or_a_message(void **state)
{
    static const char *const pieces[] = {
        "[slurm]", "[advice.a]", "[portal]",      "\n",   "\n",  "\n",      "=", " ",     "#",
        ";",       "\"",         "exclude_users", "link", "url", "http://", "/", "spool", "on",
        "\xff",    "1e9",
    };
    unsigned seed = 6;

    (void)state;
    for (int round = 0; round < 5000; round++) {
        char file[512], *end = file;
        for (int i = rand_r(&seed) % 20; i >= 0; i--)
            end = stpcpy(end, pieces[rand_r(&seed) % (sizeof pieces / sizeof *pieces)]);
        error.text[0] = '\0';
        struct pm_config *config = parse(file);
        assert_true(config || strncmp(error.text, "/proc/self/fd/", 14) == 0);
        pm_config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_monitor_nothing_and_post_nothing),
        cmocka_unit_test(files_as_people_type_them_mean_the_same),
        cmocka_unit_test(a_mistake_is_named_with_its_line),
        cmocka_unit_test(long_lines_are_whole),
        cmocka_unit_test(any_bytes_give_settings_or_a_message),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
