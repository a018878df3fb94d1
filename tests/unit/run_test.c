/* The start of a run, without MPI: its number within a launch, its page, and its leader. */
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/model/script.h"
#include "lib/monitor/run/launch.h"
#include "lib/monitor/run/leader.h"

#include <cmocka.h>

static int make_folder(void **state)
{
    static char path[32];

    snprintf(path, sizeof path, "/tmp/run_test.XXXXXX");
    return (*state = mkdtemp(path)) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    return nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void ranks_of_a_run_get_one_number_and_the_next_run_the_next(void **state)
{
    for (uint64_t run = 0; run < 3; run++)
        for (int rank = 0; rank < 4; rank++)
            assert_int_equal(pm_count_earlier_runs(*state, "n1", 77, 1000 + run), run);
    assert_int_equal(pm_count_earlier_runs(*state, "n1", 78, 5), 0); /* another launch */
    assert_int_equal(pm_count_earlier_runs(*state, "n2", 77, 6), 0); /* another node */
    assert_int_equal(pm_count_earlier_runs(*state, "n1", 77, 7), 3);
}

static void the_launch_that_ran_least_recently_is_forgotten(void **state)
{
    for (uint64_t launch = 1; launch <= 1024; launch++)
        pm_count_earlier_runs(*state, "n1", launch, 1);
    assert_int_equal(pm_count_earlier_runs(*state, "n1", 1, 2), 1);
    assert_int_equal(pm_count_earlier_runs(*state, "n1", 1025, 1), 0);

    assert_int_equal(pm_count_earlier_runs(*state, "n1", 1, 3), 2);
    assert_int_equal(pm_count_earlier_runs(*state, "n1", 3, 2), 1);
    assert_int_equal(pm_count_earlier_runs(*state, "n1", 2, 2), 0);
}

static void without_a_job_folder_every_run_is_the_first(void **state)
{
    char missing[64];

    snprintf(missing, sizeof missing, "%s/missing", (char *)*state);
    assert_int_equal(pm_count_earlier_runs(missing, "n1", 77, 1), 0);
    assert_int_equal(pm_count_earlier_runs(missing, "n1", 77, 2), 0);
}

static void a_lone_rank_leads_even_if_its_page_was_removed_during_init(void **state)
{
    static struct pm_node node;
    static const struct pm_run_info run = {.launch = 0xabc, .launcher_rank = 3};
    const struct pm_page *const *pages;

    snprintf(node.folder.base, sizeof node.folder.base, "%s", (char *)*state);
    assert_null(pm_page_create(&node.folder, &run));
    assert_non_null(strstr(node.folder.path, "-0000000000000abc"));
    assert_int_equal(nftw(node.folder.root, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
    assert_null(pm_run_folder_rename(&node.folder, &run));

    assert_int_equal(pm_leader_elect(&node), 1);
    assert_int_equal(pm_leader_pages(&node, &pages), 1);
    assert_int_equal(pages[0]->leader, getpid());
    assert_int_equal(pages[0]->rank, 3);
    pm_pages_unmap(&node.mapped);
    pm_page_remove(&node.folder);
    assert_int_equal(access(node.folder.root, F_OK), -1);
}

static void an_interpreter_is_named_for_its_script(void **state)
{
    static const char *const cases[][3] = {
        {"python3.11", "python3 /home/u/run.py --key secret", "run.py"},
        {"python3", "python3 -X dev -Wignore -uB run.py x.py", "run.py"},
        {"python3.13t", "python -um pkg.tool x.py", "pkg.tool"},
        {"python3", "python3 -m mpi4py -rc thread_level=single run.py", "run.py"},
        {"python3", "python3 -m mpi4py.futures -m tool", "tool"},
        {"python3", "python3 -- apps/solver/", "solver"},
        {"python3", "python3 solver/__main__.py", "solver"},
        {"python3", "python3 -c secret x.py", NULL},
        {"python3", "python3 - secret", NULL},
        {"python3", "python3 -m", NULL},
        {"R", "R --no-echo --file=dir/fit.R --args --file=secret", "fit.R"},
        {"R", "R --no-echo -e secret --args -f secret", NULL},
        {"julia", "julia --project -t 4 -L setup.jl src/sim.jl secret.jl", "sim.jl"},
        {"julia", "julia -e secret x.jl", NULL},
        {"pythonic", "pythonic secret.py", NULL},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char words[128];
        size_t size = (size_t)snprintf(words, sizeof words, "%s", cases[i][1]) + 1;

        for (char *space; (space = memchr(words, ' ', size));)
            *space = 0;
        const char *name = pm_script_name(cases[i][0], words, size);
        assert_string_equal(name ? name : "none", cases[i][2] ? cases[i][2] : "none");
    }
}

#define folder_test(function) cmocka_unit_test_setup_teardown(function, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(ranks_of_a_run_get_one_number_and_the_next_run_the_next),
        folder_test(the_launch_that_ran_least_recently_is_forgotten),
        folder_test(without_a_job_folder_every_run_is_the_first),
        folder_test(a_lone_rank_leads_even_if_its_page_was_removed_during_init),
        cmocka_unit_test(an_interpreter_is_named_for_its_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
