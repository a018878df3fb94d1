# The order of the style sheets is that of their rules in the self-contained page.
WEB_ASSETS = \
	reporter/web/assets/base.css \
	reporter/web/assets/tables.css \
	reporter/web/assets/portal.css \
	reporter/web/assets/report.css \
	reporter/web/assets/charts.css \
	reporter/web/assets/api.js \
	reporter/web/assets/calls.js \
	reporter/web/assets/chart.js \
	reporter/web/assets/compare.js \
	reporter/web/assets/dom.js \
	reporter/web/assets/efficiency.js \
	reporter/web/assets/events.js \
	reporter/web/assets/file.html \
	reporter/web/assets/file.js \
	reporter/web/assets/filters.js \
	reporter/web/assets/flame.js \
	reporter/web/assets/format.js \
	reporter/web/assets/history.js \
	reporter/web/assets/icon.svg \
	reporter/web/assets/job.js \
	reporter/web/assets/list.js \
	reporter/web/assets/machine.js \
	reporter/web/assets/matrix.js \
	reporter/web/assets/paint.js \
	reporter/web/assets/peers.js \
	reporter/web/assets/placement.js \
	reporter/web/assets/portal.html \
	reporter/web/assets/portal.js \
	reporter/web/assets/profile.js \
	reporter/web/assets/ranks.js \
	reporter/web/assets/report.js \
	reporter/web/assets/summary.js \
	reporter/web/assets/table.js \
	reporter/web/assets/timeline.js \
	reporter/web/assets/trace.js

libreporter_a_SOURCES += \
	reporter/web/assets.c reporter/web/embedded.h reporter/web/page.c reporter/web/web.h
nodist_libreporter_a_SOURCES += gen/web_assets.c
CLEANFILES += gen/web_assets.c
EXTRA_DIST += reporter/web/embed.py $(WEB_ASSETS)

gen/web_assets.c: reporter/web/embed.py $(WEB_ASSETS)
	$(AM_V_GEN)$(MKDIR_P) gen && $(PYTHON) $< $@ $(addprefix $(srcdir)/,$(WEB_ASSETS))
