libreporter_a_SOURCES += \
	reporter/profile/demangle.c reporter/profile/demangle.h \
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
endif
