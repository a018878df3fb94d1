# PM_ONE_MPI(NAME, VAR, LABEL, MACRO, PKG): looks for the mpi.h that defines MACRO. Only the header
# is needed, since a monitor links no MPI. Gives VAR_CFLAGS and the conditional HAVE_VAR.
AC_DEFUN([PM_ONE_MPI], [
AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=MPICC],
  [the compiler wrapper of $3 (default: search); --without-$1 builds no monitor for it])])
AS_CASE([$with_$1], [no], [pm_wrappers=], [yes|""], [pm_wrappers="mpicc.$1 mpicc cc"],
  [pm_wrappers=$with_$1])
AC_MSG_CHECKING([for $3])
pm_found=no
for pm_wrapper in $pm_wrappers; do
  pm_header=$(printf '@%:@include <mpi.h>\n@%:@ifndef $4\n@%:@error\n@%:@endif\n' |
    $pm_wrapper -E -x c - 2>/dev/null) || continue
  pm_found=$(AS_ECHO(["$pm_header"]) | sed -n 's|^@%:@ 1 "\(.*\)/mpi\.h".*|\1|p' | sed 1q)
  $2_CFLAGS="-isystem $pm_found"
  break
done
AC_MSG_RESULT([$pm_found])
AS_IF([test "$pm_found" = no && test "x${with_$1:-no}" != xno],
  [AC_MSG_ERROR([found no compiler wrapper of $3; name one with --with-$1=MPICC])])
AC_SUBST([$2_CFLAGS])
AM_CONDITIONAL([HAVE_$2], [test "$pm_found" != no])
PM_FEATURE([monitor for $3 ($1)], [$pm_found])
])

AC_DEFUN([PM_CHECK_MPI], [
PM_ONE_MPI([mpich], [MPICH], [MPICH], [MPICH_VERSION])
PM_ONE_MPI([openmpi], [OPENMPI], [Open MPI], [OPEN_MPI])
])
