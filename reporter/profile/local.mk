libreporter_a_SOURCES += \
	reporter/profile/demangle.c reporter/profile/demangle.h

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/demangle_test
tests_unit_demangle_test_LDADD = $(REPORTER_LIBS) $(CMOCKA_LIBS)
endif
