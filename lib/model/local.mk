noinst_LTLIBRARIES += libmodel.la
libmodel_la_SOURCES = \
	lib/model/calls.c lib/model/calls.h \
	lib/model/choice.c lib/model/choice.h lib/model/glibc.h \
	lib/model/clock.h lib/model/hash.h lib/model/ideal.c \
	lib/model/merge.c lib/model/merge.h \
	lib/model/summary.c lib/model/summary.h \
	lib/pages/folder.c lib/pages/folder.h \
	lib/model/metrics.c lib/model/metrics.h \
	lib/model/page.c lib/model/page.h

GENERATE = $(PYTHON) -B $(srcdir)/lib/monitor/generate
GENERATOR = \
	lib/monitor/calls.txt \
	lib/monitor/generate/header.py lib/monitor/generate/names.py \
	lib/monitor/generate/table.py lib/monitor/generate/wrappers.py
EXTRA_DIST += $(GENERATOR) lib/monitor/local.txt

BUILT_SOURCES += gen/calls.inc
gen/calls.inc: $(GENERATOR)
	$(AM_V_GEN)$(MKDIR_P) gen && $(GENERATE)/names.py calls >$@.tmp && mv $@.tmp $@
