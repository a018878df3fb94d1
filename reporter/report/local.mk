libreporter_a_SOURCES += \
	reporter/report/box.c reporter/report/box.h \
	reporter/report/child.c reporter/report/child.h \
	reporter/report/conclude.c \
	reporter/report/csv.c reporter/report/csv.h \
	reporter/report/describe.c reporter/report/describe.h \
	reporter/report/dump.c \
	reporter/report/efficiency.c reporter/report/report.h \
	reporter/report/fold.c reporter/report/fold.h \
	reporter/report/frame.c reporter/report/frame.h \
	reporter/report/json.c reporter/report/json.h \
	reporter/report/load.c \
	reporter/report/merge.c reporter/report/merge.h \
	reporter/report/merge_ranks.c reporter/report/merge_ranks.h \
	reporter/report/merge_tables.c reporter/report/merge_tables.h \
	reporter/report/print.c \
	reporter/report/section_calls.c reporter/report/section_ranks.c \
	reporter/report/section_run.c reporter/report/sections.h \
	reporter/report/standing.c reporter/report/standing.h \
	reporter/report/table.c reporter/report/table.h \
	reporter/report/text.c reporter/report/text.h \
	reporter/report/tree.c reporter/report/tree.h \
	reporter/report/validate.c reporter/report/schema.h
nodist_libreporter_a_SOURCES += gen/report_schema.c
CLEANFILES += gen/report_schema.c
EXTRA_DIST += reporter/report/compile_schema.py
dist_pkgdata_DATA += reporter/report/report.schema.json

gen/report_schema.c: reporter/report/compile_schema.py reporter/report/report.schema.json
	$(AM_V_GEN)$(MKDIR_P) gen && $(PYTHON) $< $(srcdir)/reporter/report/report.schema.json $@

command_PROGRAMS += popmeter-report
popmeter_report_SOURCES = \
	reporter/report/export.h reporter/report/export_csv.c \
	reporter/report/export_mpip.c reporter/report/export_talp.c \
	reporter/report/main.c \
	reporter/report/sources.c reporter/report/sources.h
popmeter_report_LDADD = $(REPORTER_LIBS)
