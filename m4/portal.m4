# PM_CHECK_PORTAL: the portal's server, and MUNGE for it and for `popmeter report JOBID`.
AC_DEFUN([PM_CHECK_PORTAL], [
PM_OPTIONAL([portal], [PORTAL], [libmicrohttpd >= 0.9.71 sqlite3 >= 3.27], [popmeter portal])
PM_OPTIONAL([munge], [MUNGE], [munge], [logging in to the portal with MUNGE])
])
