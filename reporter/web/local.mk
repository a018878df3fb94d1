# The order of the style sheets is that of their rules in the self-contained page.
WEB_ASSETS = \
	reporter/web/assets/base.css \
	reporter/web/assets/file.html \
	reporter/web/assets/file.js \
	reporter/web/assets/icon.svg \
	reporter/web/assets/portal.html

libreporter_a_SOURCES += \
	reporter/web/assets.c reporter/web/embedded.h reporter/web/page.c reporter/web/web.h
nodist_libreporter_a_SOURCES += gen/web_assets.c
CLEANFILES += gen/web_assets.c
EXTRA_DIST += reporter/web/embed.py $(WEB_ASSETS)

gen/web_assets.c: reporter/web/embed.py $(WEB_ASSETS)
	$(AM_V_GEN)$(MKDIR_P) gen && $(PYTHON) $< $@ $(addprefix $(srcdir)/,$(WEB_ASSETS))
