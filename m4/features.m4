# PM_FEATURE(WHAT, STATE): adds a row to the table that ends configure.
AC_DEFUN([PM_FEATURE], [pm_features="$pm_features
$(printf '  %-44s %s' "$1" "$2")"])

AC_DEFUN([PM_PRINT_FEATURES], [AS_ECHO(["
$PACKAGE_STRING, to be installed in $prefix
$pm_features
"])])

# PM_OPTIONAL(NAME, VAR, MODULES, WHAT): a part that is built if pkg-config finds MODULES.
# Gives --with-NAME, VAR_CFLAGS, VAR_LIBS, $have_NAME, and HAVE_VAR for C and for automake.
AC_DEFUN([PM_OPTIONAL], [
AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [build without $4])])
have_$1=no
AS_IF([test "x$with_$1" != xno], [PKG_CHECK_MODULES([$2], [$3], [have_$1=yes], [:])])
AS_IF([test "x$with_$1$have_$1" = xyesno], [AC_MSG_ERROR([--with-$1 needs $3])])
AS_IF([test $have_$1 = yes], [AC_DEFINE([HAVE_$2], [1], [Define to build with $4.])])
AM_CONDITIONAL([HAVE_$2], [test $have_$1 = yes])
PM_FEATURE([$4 ($1)], [$have_$1])
])
