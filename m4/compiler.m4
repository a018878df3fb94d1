# PM_COMPILER_FLAGS: warnings for everything, and the sanitizer that a test build asked for.
AC_DEFUN([PM_COMPILER_FLAGS], [
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes"
WARNING_CFLAGS="$WARNING_CFLAGS -Wno-format-truncation"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "x$enable_werror" = xyes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

# Intel's Skylake family decodes a jump anew each time if it touches a 32-byte boundary.
pm_saved_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -Wa,-mbranches-within-32B-boundaries"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [AC_SUBST([HOT_CFLAGS], [${CFLAGS##* }])])
CFLAGS=$pm_saved_CFLAGS

AC_ARG_ENABLE([sanitizer],
  [AS_HELP_STRING([--enable-sanitizer=LIST], [for tests: address,undefined or thread])])
AS_IF([test "x${enable_sanitizer:-no}" != xno],
  [SANITIZER_FLAGS="-fsanitize=$enable_sanitizer -fno-sanitize-recover=all"])
AC_SUBST([SANITIZER_FLAGS])
])
