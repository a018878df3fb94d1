dist_man_MANS += spank/spank_popmeter.8

if HAVE_SLURM
slurmplugindir = $(libdir)/slurm
slurmplugin_LTLIBRARIES = spank_popmeter.la
spank_popmeter_la_SOURCES = \
	spank/plugin.c spank/plugin.h spank/choice.c spank/job.c spank/helper.c \
	spank/record.c spank/record.h lib/model/choice.c reporter/util/error.c $(CONFIG_READER)
spank_popmeter_la_CPPFLAGS = $(BASE_CPPFLAGS) $(INIH_CFLAGS) $(SLURM_CFLAGS)
# Slurm's programs have no sanitizer runtime.
spank_popmeter_la_CFLAGS = $(BASE_CFLAGS)
spank_popmeter_la_LDFLAGS = -module $(MODULE_LDFLAGS)
spank_popmeter_la_LIBADD = $(INIH_LIBS) -ldl
$(spank_popmeter_la_OBJECTS): gen/reporter/config/layout.h
endif
