# PM_CHECK_PROFILE: the C++ demangler is loaded on demand, which before glibc 2.34 takes libdl.
AC_DEFUN([PM_CHECK_PROFILE], [AC_SEARCH_LIBS([dlopen], [dl])])
