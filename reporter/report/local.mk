noinst_LIBRARIES += libreport.a
libreport_a_SOURCES = \
	reporter/report/describe.c reporter/report/describe.h reporter/report/dump.c \
	reporter/report/efficiency.c reporter/report/fold.c reporter/report/fold.h \
	reporter/report/load.c reporter/report/merge.c reporter/report/merge.h \
	reporter/report/merge_profile.c reporter/report/merge_profile.h \
	reporter/report/profile_limits.h reporter/report/outside.c reporter/report/outside.h \
	reporter/report/node_record.c reporter/report/node_record.h reporter/report/read.c reporter/report/read.h \
	reporter/report/render.c reporter/report/render.h reporter/report/render_calls.c \
	reporter/report/render_ranks.c reporter/report/render_report.c reporter/report/report.h \
	reporter/report/schema.h reporter/report/standing.c reporter/report/standing.h \
	reporter/report/validate.c
nodist_libreport_a_SOURCES = gen/report_schema.c
nodist_pkgdata_DATA += gen/report.schema.json
CLEANFILES += gen/report_schema.c gen/report.schema.json
EXTRA_DIST += reporter/report/compile_schema.py reporter/report/schema.json

gen/report.schema.json: gen/report_schema.c
gen/report_schema.c: reporter/report/compile_schema.py reporter/report/schema.json \
    lib/model/metrics.def
	$(AM_V_GEN)$(MKDIR_P) gen && $(PYTHON) $^ gen/report.schema.json $@
