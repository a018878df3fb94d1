# PM_RPATH(LIBS): gives RPATH_LDFLAGS, with the folders outside the system's from which a program
# that links LIBS loads a library. The commands ignore LD_LIBRARY_PATH, so they need them.
#
# The loader is asked which folders are used, since others can do harm: LIBRARY_PATH often holds
# CUDA's stubs. DT_RPATH, unlike DT_RUNPATH, also holds for what the libraries themselves need.
AC_DEFUN([PM_RPATH], [
AC_MSG_CHECKING([for library folders outside the system's])
pm_saved_LIBS=$LIBS
LIBS="-Wl,--no-as-needed $1 $LIBS"
pm_search= pm_system=: pm_loaded= pm_rpath=
for pm_flag in $LDFLAGS $LIBS; do
  AS_CASE([$pm_flag], [-L?*], [pm_search="$pm_search ${pm_flag@%:@-L}"])
done
pm_search="$pm_search $LIBRARY_PATH $sys_lib_dlsearch_path_spec $LD_LIBRARY_PATH"
pm_search=$(for pm_folder in $(AS_ECHO(["$pm_search"]) | tr : ' '); do
  (cd "$pm_folder" 2>/dev/null && pwd); done)
for pm_folder in $sys_lib_dlsearch_path_spec; do
  pm_system=$pm_system$(cd "$pm_folder" 2>/dev/null && pwd -P):
done
AC_LINK_IFELSE([AC_LANG_PROGRAM()], [pm_loaded=$(LD_LIBRARY_PATH=$(echo $pm_search | tr ' ' :) \
  LD_TRACE_LOADED_OBJECTS=1 ./conftest$EXEEXT 2>/dev/null | sed -n 's|.* => \(/.*\)/.*|:\1:|p')])
LIBS=$pm_saved_LIBS
for pm_folder in $pm_search; do
  AS_CASE([$pm_system], [*:"$(cd "$pm_folder" && pwd -P)":*], [continue])
  AS_CASE([:$pm_rpath:], [*:"$pm_folder":*], [continue])
  AS_CASE([$pm_loaded], [*:"$pm_folder":*], [pm_rpath=${pm_rpath:+$pm_rpath:}$pm_folder])
done
AC_MSG_RESULT([${pm_rpath:-none}])
AC_SUBST([RPATH_LDFLAGS], [${pm_rpath:+-Wl,--disable-new-dtags,-rpath,$pm_rpath}])
])
