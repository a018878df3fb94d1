libreporter_a_SOURCES += \
	reporter/profile/attach.c reporter/profile/profile.h \
	reporter/profile/demangle.c reporter/profile/demangle.h \
	reporter/profile/export.c \
	reporter/profile/functions.c \
	reporter/profile/imbalance.c \
	reporter/profile/index.c reporter/profile/index.h \
	reporter/profile/names.c reporter/profile/names.h \
	reporter/profile/parts.c reporter/profile/parts.h \
	reporter/profile/print.c \
	reporter/profile/stacks.c reporter/profile/stacks.h \
	reporter/profile/symbols.h

# A command that calls pm_symbols_open or pm_profile_attach adds $(LIBDW_LIBS).
if HAVE_LIBDW
libreporter_a_SOURCES += reporter/profile/symbols.c
else
libreporter_a_SOURCES += reporter/profile/no_symbols.c
endif

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/demangle_test
tests_unit_demangle_test_LDADD = $(REPORTER_LIBS) $(CMOCKA_LIBS)
check_PROGRAMS += tests/unit/profile_test
tests_unit_profile_test_LDADD = libprofile.la $(REPORTER_LIBS) $(LIBDW_LIBS) $(CMOCKA_LIBS)
endif
