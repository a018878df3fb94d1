# It is loaded into programs of every kind, so it is never built with a sanitizer.
preloaddir = $(libdir)
preload_LTLIBRARIES = libpopmeter-preload.la
libpopmeter_preload_la_SOURCES = \
	lib/model/choice.c lib/model/launcher.c lib/model/suspension.c lib/pages/unmeasured.c \
	lib/preload/container.c \
	lib/preload/entries.S lib/preload/trampoline.h lib/preload/inline.h \
	lib/preload/load.c lib/preload/mpi.c lib/preload/process.c lib/preload/preload.h \
	lib/preload/polls.c lib/preload/gap.h \
	lib/preload/route.c lib/preload/route.h lib/preload/stderr.c \
	lib/preload/dlsym.c lib/preload/object.c lib/preload/object.h \
	lib/preload/scope.c lib/preload/scope.h lib/preload/weak.c \
	lib/preload/load.h lib/preload/rebind.c lib/preload/rebind.h \
	lib/preload/slot.c lib/preload/slot.h \
	$(PRELOAD_OPENMP_SOURCES)
libpopmeter_preload_la_CPPFLAGS = $(BASE_CPPFLAGS)
libpopmeter_preload_la_CFLAGS = $(BASE_CFLAGS)
libpopmeter_preload_la_LIBADD = libnewer.la
libpopmeter_preload_la_LDFLAGS = -module -avoid-version -shared $(LIBDL_STUB) -Wl,-z,noseparate-code

containerdir = $(pkglibdir)
dist_container_DATA = lib/preload/container.sh

BUILT_SOURCES += gen/entries.inc
gen/entries.inc: $(GENERATOR)
	$(AM_V_GEN)$(MKDIR_P) gen && $(GENERATE)/names.py entries >$@.tmp && mv $@.tmp $@
