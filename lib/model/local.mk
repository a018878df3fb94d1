noinst_LTLIBRARIES += libmodel.la
libmodel_la_SOURCES = \
	lib/model/activity.c lib/model/activity.h lib/model/outside.h \
	lib/model/calls.c lib/model/calls.h \
	lib/model/choice.c lib/model/choice.h lib/model/launcher.c lib/model/launcher.h \
	lib/model/clock.h lib/model/hash.h lib/model/ideal.c \
	lib/model/job_limits.h lib/model/script.c lib/model/script.h \
	lib/model/map.c lib/model/map.h \
	lib/model/merge.c lib/model/merge.h lib/model/rescale.c \
	lib/model/pack.c lib/model/pack.h \
	lib/model/summary.c lib/model/summary.h lib/model/validate.c \
	lib/model/reading.h lib/model/summary_calls.c lib/model/summary_course.c \
	lib/pages/proc.c lib/pages/proc.h lib/pages/image.c lib/pages/image.h \
	lib/pages/unmeasured.c lib/pages/unmeasured.h \
	lib/model/suspension.c lib/model/suspension.h \
	lib/pages/folder.c lib/pages/folder.h lib/pages/suspensions.c lib/pages/suspensions.h \
	lib/model/metrics.c lib/model/metrics.def lib/model/metrics.h \
	lib/model/page.c lib/model/page.h lib/model/supervisor.h

GENERATE = $(PYTHON) -B $(srcdir)/lib/monitor/generate
GENERATOR = \
	lib/monitor/calls.txt \
	lib/monitor/generate/header.py lib/monitor/generate/names.py \
	lib/monitor/generate/table.py lib/monitor/generate/wrappers.py
EXTRA_DIST += $(GENERATOR) lib/monitor/local.txt

BUILT_SOURCES += gen/calls.inc
gen/calls.inc: $(GENERATOR)
	$(AM_V_GEN)$(MKDIR_P) gen && $(GENERATE)/names.py calls >$@.tmp && mv $@.tmp $@
