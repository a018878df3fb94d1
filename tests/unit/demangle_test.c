#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "reporter/symbols/demangle.h"

static void names_are_those_of_the_source(void **state)
{
    static const char *const cases[][3] = {
        {"solve", NULL, "solve"},
        {"solve.constprop.0.isra.0", "a.c", "solve"},
        {"memcpy@@GLIBC_2.14", NULL, "memcpy"},
        {"private_", "a.c", "private_"},
        {"main._omp_fn.0", "a.c", "main [OpenMP 1]"},
        {".omp_outlined..3", "a.c", "[OpenMP region]"},
        {"_ZN9LAMMPS_NS9PairLJCut7computeEii", NULL, "LAMMPS_NS::PairLJCut::compute"},
        {"_ZNK4Grid4normEv.cold", NULL, "Grid::norm"},
        {"_ZN4Grid4stepEv._omp_fn.1", NULL, "Grid::step [OpenMP 2]"},
        {"_Z5relaxIdEvPT_i", NULL, "relax<double>"},
        {"_Z4makeIiESt6vectorIT_SaIS1_EEv", NULL, "make<int>"},
        {"_ZN12_GLOBAL__N_14workEv", NULL, "(anonymous namespace)::work"},
        {"_ZN1AclEi", NULL, "A::operator()"},
        {"_ZlsIiEv1AT_", NULL, "operator<< <int>"},
        {"_Znwm", NULL, "operator new"},
        {"_Z4nameB5cxx11v", NULL, "name"},
        {"_ZZ4mainENKUlvE_clEv", NULL, "main::{lambda()#1}::operator()"},
        {"_Zbroken", NULL, "_Zbroken"},
        {"__heat_MOD_step", NULL, "heat::step"},
        {"heat_mp_step_", NULL, "heat::step"},
        {"_QMheatPstep", NULL, "heat::step"},
        {"dgemm_", "blas/DGEMM.F", "dgemm"},
        {"step_._omp_fn.0", "a.f90", "step [OpenMP 1]"},
        {"MAIN__", NULL, "MAIN"},
        {"caf\xc3\xa9", NULL, "caf\xc3\xa9"},
        {"caf\xe9", NULL, "caf?"},
        {"", NULL, ""},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct pm_name name = pm_demangle(cases[i][0], cases[i][1]);

        assert_string_equal(name.text, cases[i][2]);
    }
}

static void long_names_are_shortened(void **state)
{
    char symbol[1000] = "";
    struct pm_name name = pm_demangle("_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESa"
                                      "IcEEESaIS5_EE9push_backERKS5_",
                                      NULL);

    (void)state;
    assert_string_equal(name.text, "std::vector<>::push_back");
    memset(symbol, 'x', sizeof symbol - 1);
    name = pm_demangle(symbol, NULL);
    assert_string_equal(name.text + PM_NAME_MAX - 5, "x...");

    /* Five scopes of 60 letters each, of which the inner ones fit. */
    char *end = stpcpy(symbol, "_ZN");
    for (int i = 0; i < 5; i++)
        end = (char *)memset(stpcpy(end, "60"), 'a' + i, 60) + 60;
    memcpy(end, "5solveEv", sizeof "5solveEv");
    name = pm_demangle(symbol, NULL);
    assert_int_equal(name.text[0], 'c');
    assert_string_equal(strrchr(name.text, ':'), ":solve");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_those_of_the_source),
        cmocka_unit_test(long_names_are_shortened),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
