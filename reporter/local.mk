libreporter_a_SOURCES += \
	reporter/util/error.c reporter/util/error.h \
	reporter/util/file.c reporter/util/file.h \
	reporter/util/install.c reporter/util/install.h

bin_PROGRAMS += popmeter
popmeter_SOURCES = reporter/main.c
popmeter_CPPFLAGS = $(AM_CPPFLAGS) \
	-DPM_BIN_TO_COMMANDS='"'"$$(realpath -ms --relative-to='$(bindir)' '$(commanddir)')"'"'
popmeter_LDADD = libreporter.a

AM_CPPFLAGS += $(LIBDW_CFLAGS)
libreporter_a_SOURCES += \
	reporter/finish/deliver.c reporter/finish/deliver.h \
	reporter/finish/pages.c reporter/finish/pages.h \
	reporter/finish/render.c reporter/finish/render.h \
	reporter/finish/render_calls.c reporter/finish/render_ranks.c \
	reporter/finish/namer.c reporter/finish/namer.h \
	reporter/finish/values.c reporter/finish/values.h

command_PROGRAMS += popmeter-finish popmeter-run
popmeter_finish_SOURCES = reporter/finish/main.c
popmeter_finish_LDADD = $(REPORTER_LIBS)
popmeter_run_SOURCES = \
	reporter/run/main.c \
	reporter/run/child.c reporter/run/child.h \
	reporter/run/environment.c reporter/run/environment.h \
	reporter/run/watch.c reporter/run/watch.h
popmeter_run_LDADD = $(REPORTER_LIBS)

command_PROGRAMS += popmeter-doctor
popmeter_doctor_SOURCES = \
	reporter/doctor/check.h reporter/doctor/finding.c reporter/doctor/main.c \
	reporter/doctor/program.c reporter/doctor/setup.c
popmeter_doctor_LDADD = $(REPORTER_LIBS) -ldl

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/summary_test
tests_unit_summary_test_LDADD = $(REPORTER_LIBS) $(CMOCKA_LIBS)
endif

EXTRA_PROGRAMS += tests/bench/scale
tests_bench_scale_LDADD = $(REPORTER_LIBS)
