libreporter_a_SOURCES += reporter/compare/compare.c reporter/compare/compare.h

command_PROGRAMS += popmeter-compare
popmeter_compare_SOURCES = \
	reporter/compare/gate.c reporter/compare/gate.h \
	reporter/compare/main.c \
	reporter/compare/print.c reporter/compare/print.h \
	reporter/report/sources.c reporter/report/sources.h
popmeter_compare_LDADD = $(REPORTER_LIBS)
