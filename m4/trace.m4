AC_DEFUN([PM_CHECK_TRACE], [PM_OPTIONAL([otf2], [OTF2], [otf2 >= 3.0], [traces in OTF2])])
