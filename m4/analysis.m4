# PM_CHECK_ANALYSIS: hwloc for placement, and METIS, which has no pkg-config file, for rank orders.
AC_DEFUN([PM_CHECK_ANALYSIS], [
PM_OPTIONAL([hwloc], [HWLOC], [hwloc >= 2.1], [cores and NUMA domains])

AC_ARG_WITH([metis], [AS_HELP_STRING([--without-metis],
  [build without rank orders for irregular patterns])])
have_metis=no
AS_IF([test "x$with_metis" != xno],
  [AC_CHECK_HEADER([metis.h], [AC_CHECK_LIB([metis], [METIS_SetDefaultOptions], [have_metis=yes],
    [], [-lm])])])
AS_IF([test "x$with_metis$have_metis" = xyesno], [AC_MSG_ERROR([--with-metis needs METIS 5])])
AS_IF([test $have_metis = yes], [
  AC_DEFINE([HAVE_METIS], [1], [Define to build with rank orders for irregular patterns.])
  AC_SUBST([METIS_LIBS], ['-lmetis -lpthread'])])
PM_FEATURE([rank orders for irregular patterns (metis)], [$have_metis])
])
