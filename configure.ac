AC_PREREQ([2.69])
AC_INIT([popmeter], [0.1.0])
AC_CONFIG_SRCDIR([lib/model/page.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-pax -Wall -Wno-portability -Wno-syntax])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AS
: "${ARFLAGS=cr}" "${AR_FLAGS=cr}"
AM_PROG_AR
AC_PROG_LN_S
AM_PATH_PYTHON([3.9])
PKG_PROG_PKG_CONFIG
LT_INIT([disable-static])

PM_COMPILER_FLAGS
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([INIH], [inih])
PM_OPTIONAL([libdw], [LIBDW], [libdw], [source lines of call sites])
PM_OPTIONAL([cmocka], [CMOCKA], [cmocka], [unit tests])
PM_CHECK_MPI
PM_CHECK_API
PM_CHECK_PORTAL
PM_CHECK_SLURM
PM_CHECK_ANALYSIS
PM_CHECK_PROFILE
PM_CHECK_TRACE

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
PM_PRINT_FEATURES
