# It is loaded into programs of every kind, so it is never built with a sanitizer. libdl is where
# glibc kept dlopen before 2.34.
preloaddir = $(libdir)
preload_LTLIBRARIES = libpopmeter-preload.la
libpopmeter_preload_la_SOURCES = \
	lib/model/choice.c \
	lib/preload/entries.S lib/preload/trampoline.h \
	lib/preload/load.c lib/preload/mpi.c lib/preload/process.c lib/preload/preload.h \
	lib/preload/route.c lib/preload/route.h \
	$(PRELOAD_OPENMP_SOURCES)
libpopmeter_preload_la_CPPFLAGS = $(BASE_CPPFLAGS) -DPM_OLD_GLIBC
libpopmeter_preload_la_CFLAGS = $(BASE_CFLAGS)
libpopmeter_preload_la_LDFLAGS = -module -avoid-version -shared \
	-Wl,--no-as-needed,-l:libdl.so.2,--as-needed,-z,noseparate-code

BUILT_SOURCES += gen/entries.inc
gen/entries.inc: $(GENERATOR)
	$(AM_V_GEN)$(MKDIR_P) gen && $(GENERATE)/names.py entries >$@.tmp && mv $@.tmp $@
