# PM_CHECK_GPU: NVML's header. The library comes with the driver, and is loaded at run time.
AC_DEFUN([PM_CHECK_GPU], [
AC_ARG_WITH([nvml], [AS_HELP_STRING([--with-nvml@<:@=FOLDER@:>@],
  [read NVIDIA's GPUs, with FOLDER/nvml.h])])
AS_CASE([$with_nvml],
  [yes|no|""], [pm_folder=${CUDA_HOME:-/usr/local/cuda}/include],
  [pm_folder=$with_nvml])
have_nvml=no
AS_IF([test "x$with_nvml" != xno], [
  AS_IF([test -e "$pm_folder/nvml.h"], [NVML_CFLAGS="-idirafter $pm_folder"])
  pm_saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$NVML_CFLAGS $CPPFLAGS"
  AC_CHECK_DECL([nvmlDeviceGetComputeRunningProcesses_v3], [have_nvml=yes], [],
    [@%:@include <nvml.h>])
  CPPFLAGS=$pm_saved_CPPFLAGS])
AS_IF([test "x${with_nvml:-no}" != xno && test $have_nvml = no],
  [AC_MSG_ERROR([--with-nvml needs nvml.h of CUDA 11.6 or later])])
AS_IF([test $have_nvml = yes], [AC_DEFINE([HAVE_NVML], [1], [Define to read NVIDIA's GPUs.])])
AC_SUBST([NVML_CFLAGS])
PM_FEATURE([NVIDIA's GPUs (nvml)], [$have_nvml])
])
