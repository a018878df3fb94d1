# A library that runs inside the job links libnewer.la and the stubs. Its references to the stubs'
# names then have no symbol version, so the loader finds them wherever the job's glibc keeps them.
# Naming the old version would not do: before 2.30 the loader looks for it in libc alone.
noinst_LTLIBRARIES += libnewer.la
libnewer_la_SOURCES = lib/glibc/newer.c lib/glibc/versions.h
libnewer_la_CFLAGS = $(BASE_CFLAGS)

LIBDL_STUB = -Wl,--no-as-needed,gen/stubs/libdl.so.2,--as-needed
GLIBC_STUBS = -Wl,--as-needed,gen/stubs/libdl.so.2,gen/stubs/libpthread.so.0

BUILT_SOURCES += gen/stubs/libdl.so.2 gen/stubs/libpthread.so.0
EXTRA_DIST += lib/glibc/stub.c
gen/stubs/lib%: lib/glibc/stub.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -shared -fPIC -nostdlib $(if $(filter dl.%,$*),-DLIBDL) \
	    -Wl,-soname,$(@F) $< -o $@
