# PM_CHECK_SLURM: libcurl for the sender, and Slurm's headers and library for the plugin.
AC_DEFUN([PM_CHECK_SLURM], [
PM_OPTIONAL([curl], [CURL], [libcurl >= 7.56], [posting reports])

AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm@<:@=PREFIX@:>@],
  [build the Slurm plugin with PREFIX/include/slurm/spank.h])])
SLURM_LIBS=-lslurm
AS_CASE([$with_slurm], [yes|no|""], [], [
  SLURM_CFLAGS="-I$with_slurm/include"
  for pm_folder in "$with_slurm/lib" "$with_slurm/lib64"; do
    AS_IF([test -e "$pm_folder/libslurm.so"],
      [SLURM_LIBS="-L$pm_folder -Wl,-rpath,$pm_folder -lslurm"])
  done])
have_slurm=no
AS_IF([test "x$with_slurm" != xno && test $have_curl = yes], [
  pm_saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$SLURM_CFLAGS $CPPFLAGS"
  AC_CHECK_HEADER([slurm/spank.h], [have_slurm=yes])
  CPPFLAGS=$pm_saved_CPPFLAGS])
AS_IF([test "x${with_slurm:-no}" != xno && test $have_slurm = no],
  [AC_MSG_ERROR([--with-slurm needs slurm/spank.h and libcurl])])
AC_SUBST([SLURM_CFLAGS])
AC_SUBST([SLURM_LIBS])
AM_CONDITIONAL([HAVE_SLURM], [test $have_slurm = yes])
PM_FEATURE([the Slurm plugin (slurm)], [$have_slurm])
])
