# One make for the whole tree. Each folder's local.mk appends to the variables started here.
ACLOCAL_AMFLAGS = -I m4
BASE_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -Igen
BASE_CFLAGS = -std=gnu11 -fvisibility=hidden $(WARNING_CFLAGS)
AM_CPPFLAGS = $(BASE_CPPFLAGS) $(JANSSON_CFLAGS) $(INIH_CFLAGS)
AM_CFLAGS = $(BASE_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed
MODULE_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared

# `popmeter NAME` runs $(pkglibdir)/popmeter-NAME, so each command loads only its own libraries.
commanddir = $(pkglibdir)
command_PROGRAMS =
bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
pkglib_LTLIBRARIES =
noinst_LTLIBRARIES =
include_HEADERS =
dist_pkgdata_DATA =
dist_man_MANS =
dist_doc_DATA = README.md
BUILT_SOURCES =
CLEANFILES = $(BUILT_SOURCES) $(EXTRA_PROGRAMS)
EXTRA_DIST = \
	README docs tests pyproject.toml .gitignore \
	contrib/quickstart contrib/packages.sh contrib/examples/imbalanced.c
TESTS = $(check_PROGRAMS)
INSTALL_HOOKS =
UNINSTALL_HOOKS =

# What the commands share. It is an archive, so a command takes only the objects that it uses.
noinst_LIBRARIES = libreporter.a
libreporter_a_SOURCES =
nodist_libreporter_a_SOURCES =
REPORTER_LIBS = libreporter.a libmodel.la $(JANSSON_LIBS) $(INIH_LIBS) $(LIBDW_LIBS) -lm

include lib/model/local.mk
include lib/preload/local.mk
include lib/monitor/local.mk
include lib/openmp/local.mk
include lib/profile/local.mk
include lib/trace/local.mk
include api/local.mk
include reporter/local.mk
include reporter/config/local.mk
include reporter/report/local.mk
include reporter/top/local.mk
include reporter/web/local.mk
include reporter/portal/local.mk
include reporter/send/local.mk
include reporter/analysis/local.mk
include reporter/compare/local.mk
include reporter/profile/local.mk
include reporter/trace/local.mk
include spank/local.mk
include contrib/local.mk

install-data-hook: $(INSTALL_HOOKS)
uninstall-hook: $(UNINSTALL_HOOKS)

dist-hook:
	find $(distdir) -name __pycache__ -o -name .deps -o -name '*.o' -o -name .dirstamp \
	    -o -name '*_test' -o -name '*.log' -o -name '*.trs' | xargs rm -rf

# BENCH_FLAGS takes the options of tests/bench/run.py, such as --talp LIBRARY.
bench: all
	$(MAKE) install DESTDIR=$(abs_builddir)/bench-root >/dev/null
	$(PYTHON) $(srcdir)/tests/bench/run.py --prefix $(abs_builddir)/bench-root$(prefix) \
	    --build $(abs_builddir) $(BENCH_FLAGS)

clean-local:
	rm -rf bench-root

.PHONY: bench $(INSTALL_HOOKS) $(UNINSTALL_HOOKS)
