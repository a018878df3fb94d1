noinst_LTLIBRARIES += libstack.la
libstack_la_SOURCES = lib/stack/cfi.c lib/stack/cfi.h lib/stack/nesting.c lib/stack/nesting.h
