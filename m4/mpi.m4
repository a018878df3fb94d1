# PM_MPI_MODULE(NAME, MODULE, PREFIX): the automake variables of MODULE-NAME.so, which is made from
# PREFIX_SOURCE_FILES, PREFIX_ARCHIVES and gen/MODULE-NAME.c.
m4_define([PM_MPI_MODULE], [m4_pushdef([pm_la], m4_translit([$2-$1], [-], [_])[_la])dnl
pkglib_LTLIBRARIES += $2-$1.la
pm_la[]_SOURCES = $($3_SOURCE_FILES)
nodist_[]pm_la[]_SOURCES = gen/$2-$1.c
pm_la[]_CPPFLAGS = $(BASE_CPPFLAGS) $($1_CFLAGS)
pm_la[]_CFLAGS = $(MONITOR_C_FLAGS)
pm_la[]_LDFLAGS = $(MODULE_LDFLAGS) $(GLIBC_STUBS)
pm_la[]_LIBADD = $($3_ARCHIVES) libnewer.la
CLEANFILES += gen/$2-$1.c
m4_popdef([pm_la])])

# PM_ONE_MPI(NAME, LABEL, MACRO, [FLAGS]): builds a monitor and a trace layer for the MPI whose mpi.h
# makes MACRO positive, given FLAGS. They link no MPI, so they need only that. Gives NAME_CFLAGS.
AC_DEFUN([PM_ONE_MPI], [
m4_append([PM_MPI_RULES], [if HAVE_MPI_$1]
PM_MPI_MODULE([$1], [monitor], [MONITOR])PM_MPI_MODULE([$1], [layer-trace], [TRACE])[endif]
)
AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=MPICC],
  [the compiler wrapper of $2, or the folder of its mpi.h (default: search);
   --without-$1 builds no monitor for it])])
AS_CASE([$with_$1], [no], [pm_wrappers=], [yes|""], [pm_wrappers="mpicc.$1 mpicc_$1 mpicc mpicc.mpich cc"],
  [pm_wrappers=$with_$1])
AC_MSG_CHECKING([for $2])
pm_found=no
for pm_wrapper in $pm_wrappers; do
  AS_IF([test -f "$pm_wrapper/mpi.h"], [pm_wrapper="$CC -I$pm_wrapper"])
  pm_header=$(printf '@%:@include <mpi.h>\n@%:@if $3 < 1\n@%:@error\n@%:@endif\n' |
    $pm_wrapper $4 -E -x c - 2>/dev/null) || continue
  pm_found=$(AS_ECHO(["$pm_header"]) | sed -n 's|^@%:@ 1 "\(.*\)/mpi\.h".*|\1|p' | sed 1q)
  $1_CFLAGS="-isystem $pm_found $4"
  break
done
AC_MSG_RESULT([$pm_found])
AS_IF([test "$pm_found" = no && test "x${with_$1:-no}" != xno],
  [AC_MSG_ERROR([found no compiler wrapper of $2; name one with --with-$1=MPICC])])
AC_SUBST([$1_CFLAGS])
AM_CONDITIONAL([HAVE_MPI_$1], [test "$pm_found" != no])
PM_FEATURE([monitor for $2 ($1)], [$pm_found])
])

# Automake has no loops, so the rules for all MPIs are written to a file that lib/monitor/local.mk
# includes. It is replaced only if it changes, or make would run automake again.
AC_DEFUN([PM_CHECK_MPI], [
PM_ONE_MPI([mpich], [MPICH], [MPICH_NUMVERSION])
PM_ONE_MPI([openmpi], [Open MPI], [OPEN_MPI])
PM_ONE_MPI([abi], [the standard ABI of MPI 5], [MPI_ABI_VERSION], [-DMPI_ABI])
m4_syscmd([mkdir -p build-aux && cd build-aux && cat >mpi.tmp <<'END'
]m4_defn([PM_MPI_RULES])[END
cmp -s mpi.tmp mpi.mk && rm mpi.tmp || mv mpi.tmp mpi.mk])
])
