noinst_LIBRARIES += libsymbols.a
libsymbols_a_SOURCES = \
	reporter/symbols/demangle.c reporter/symbols/demangle.h reporter/symbols/namer.c \
	reporter/symbols/namer.h reporter/symbols/symbols.h
if HAVE_LIBDW
libsymbols_a_SOURCES += reporter/symbols/symbols.c
else
libsymbols_a_SOURCES += reporter/symbols/no_symbols.c
endif
