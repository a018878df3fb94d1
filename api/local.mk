lib_LTLIBRARIES += libpopmeter.la
libpopmeter_la_SOURCES = \
	api/fortran.c \
	api/popmeter.c \
	api/registry.c api/registry.h \
	api/table.h \
	api/talp/node.c api/talp/talp.c
# Interface version, current:revision:age. A release that adds calls raises current and age.
# The preload keeps a pointer into the library, which must therefore never be unloaded.
libpopmeter_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1:0:1 -Wl,-z,nodelete -pthread

include_HEADERS += api/popmeter.h api/popmeter.f90
talpincludedir = $(pkgincludedir)/talp
talpinclude_HEADERS = \
	api/talp/dlb.h api/talp/dlb_errors.h api/talp/dlb_talp.h api/talp/dlbf.h api/talp/dlbf_talp.h

if HAVE_FORTRAN
fortranmoduledir = $(includedir)
nodist_fortranmodule_DATA = gen/api/popmeter.mod
CLEANFILES += gen/api/popmeter.mod gen/api/popmeter.o

gen/api/popmeter.mod: api/popmeter.f90
	$(AM_V_GEN)$(MKDIR_P) gen/api && cd gen/api && \
	    $(FC) -c $(abs_srcdir)/api/popmeter.f90 && touch popmeter.mod
endif

# One copy serves every Python 3, so it goes in no interpreter's own folder.
pythonpackagedir = $(pkglibdir)/python/popmeter
dist_pythonpackage_DATA = \
	api/python/popmeter/__init__.py api/python/popmeter/_library.py api/python/popmeter/py.typed

pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = gen/api/popmeter.pc gen/api/popmeter-talp.pc
cmakepackagedir = $(libdir)/cmake/popmeter
nodist_cmakepackage_DATA = gen/api/popmeter-config.cmake gen/api/popmeter-config-version.cmake
API_TEMPLATES = api/popmeter.pc.in api/popmeter-talp.pc.in \
	api/popmeter-config.cmake.in api/popmeter-config-version.cmake.in
EXTRA_DIST += $(API_TEMPLATES)
CLEANFILES += $(nodist_pkgconfig_DATA) $(nodist_cmakepackage_DATA)

$(nodist_pkgconfig_DATA) $(nodist_cmakepackage_DATA): $(API_TEMPLATES) Makefile
	$(AM_V_GEN)$(MKDIR_P) gen/api && \
	    relative=$$(realpath -ms --relative-to='$(libdir)' '$(includedir)') && \
	    sed -e 's|[@]VERSION@|$(VERSION)|' -e "s|[@]LIB_TO_INCLUDE@|$$relative|" \
	        $(srcdir)/api/$(@F).in >$@

apiexamplesdir = $(docdir)/examples
dist_apiexamples_DATA = \
	contrib/examples/CMakeLists.txt contrib/examples/rebalance.c contrib/examples/regions.c \
	contrib/examples/regions.cpp contrib/examples/regions.f90 contrib/examples/regions.py

dist_man_MANS += api/man/popmeter.3 api/man/popmeter_collect.3 api/man/popmeter_poll.3 \
	api/man/popmeter_region.3 api/man/popmeter_talp.3
INSTALL_HOOKS += install-api-man-links
UNINSTALL_HOOKS += uninstall-api-man-links

# A page also goes by the other names in its NAME section.
API_MAN_ALIASES = sed -n '/^\.SH NAME/{n;s/ \\-.*//;s/^[^,]*//;s/,//g;p;}'

install-api-man-links:
	for page in $(srcdir)/api/man/*.3; do for alias in $$($(API_MAN_ALIASES) $$page); do \
	    ln -sf $${page##*/} '$(DESTDIR)$(man3dir)'/$$alias.3 || exit; done; done

uninstall-api-man-links:
	for page in $(srcdir)/api/man/*.3; do for alias in $$($(API_MAN_ALIASES) $$page); do \
	    rm -f '$(DESTDIR)$(man3dir)'/$$alias.3; done; done
