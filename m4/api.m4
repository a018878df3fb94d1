# PM_CHECK_API: a Fortran compiler, if there is one, makes popmeter.mod. Nothing is linked with it,
# so libtool need not know of it.
AC_DEFUN([PM_CHECK_API], [
AC_ARG_VAR([FC], [Fortran compiler for popmeter.mod; "no" installs only the module's source])
AC_CHECK_PROGS([FC], [gfortran ifx nvfortran flang], [no])
AM_CONDITIONAL([HAVE_FORTRAN], [test "x$FC" != xno])
PM_FEATURE([compiled Fortran module (FC)], [$FC])
])
