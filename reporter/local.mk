libreporter_a_SOURCES += \
	reporter/util/error.c reporter/util/error.h \
	reporter/util/file.c reporter/util/file.h \
	reporter/util/install.c reporter/util/install.h

bin_PROGRAMS += popmeter
popmeter_SOURCES = reporter/main.c
popmeter_CPPFLAGS = $(AM_CPPFLAGS) \
	-DPM_BIN_TO_COMMANDS='"'"$$(realpath -ms --relative-to='$(bindir)' '$(commanddir)')"'"'
popmeter_LDADD = libreporter.a
