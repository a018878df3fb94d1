noinst_LIBRARIES += libview.a
libview_a_SOURCES = \
	reporter/view/box.c reporter/view/box.h reporter/view/comparison.c \
	reporter/view/comparison.h reporter/view/csv.c reporter/view/csv.h reporter/view/export.h \
	reporter/view/export_csv.c reporter/view/export_mpip.c reporter/view/export_order.c \
	reporter/view/export_profile.c reporter/view/export_talp.c reporter/view/frame.c \
	reporter/view/digest.c reporter/view/digest.h \
	reporter/view/findings.c reporter/view/findings.h reporter/view/job_box.c \
	reporter/view/job_box.h reporter/view/frame.h reporter/view/print.c reporter/view/print.h \
	reporter/view/section_calls.c reporter/view/section_placement.c \
	reporter/view/section_profile.c reporter/view/section_ranks.c reporter/view/section_run.c \
	reporter/view/section_trace.c reporter/view/sections.h reporter/view/standing.c \
	reporter/view/standing.h reporter/view/table.c reporter/view/table.h \
	reporter/view/web/embedded.h reporter/view/web/page.c reporter/view/web/web.h
nodist_libview_a_SOURCES = gen/web_assets.c
CLEANFILES += gen/web_assets.c

# The order of the style sheets is that of their rules in the self-contained page.
WEB_ASSETS = $(addprefix $(srcdir)/reporter/view/web/assets/, \
	base.css tables.css portal.css report.css charts.css \
	account.js api.js calls.js chart.js compare.js dom.js efficiency.js events.js file.html \
	file.js filters.js flame.js format.js gpus.js history.js icon.svg job.js jobpage.js list.js \
	nodes.js overview.js period.js picks.js \
	machine.js matrix.js paint.js peers.js placement.js portal.html portal.js profile.js \
	ranks.js report.js summary.js table.js timeline.js trace.js) \
	$(srcdir)/reporter/base/units.def
EXTRA_DIST += reporter/view/web/embed.py reporter/view/web/assets reporter/base/units.def

gen/web_assets.c: reporter/view/web/embed.py $(WEB_ASSETS)
	$(AM_V_GEN)$(MKDIR_P) gen && $(PYTHON) $< $@ $(WEB_ASSETS)
