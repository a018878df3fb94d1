# One make for the whole tree. Each folder's local.mk appends to the variables started here.
ACLOCAL_AMFLAGS = -I m4
BASE_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -Igen
BASE_CFLAGS = -std=gnu11 -fvisibility=hidden $(WARNING_CFLAGS)
AM_CPPFLAGS = $(BASE_CPPFLAGS) $(JANSSON_CFLAGS) $(INIH_CFLAGS) $(LIBDW_CFLAGS) $(HWLOC_CFLAGS) \
	$(OTF2_CFLAGS) $(CURL_CFLAGS) $(MUNGE_CFLAGS) $(PORTAL_CFLAGS) $(SLURM_CFLAGS) $(NVML_CFLAGS)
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
nodist_pkgdata_DATA =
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

# One archive for each layer, highest first, so that a call upwards does not link. A program takes
# only the objects that it uses, and loads only the libraries that those need.
noinst_LIBRARIES =
LDADD = \
	libdoctor.a libtop.a libdelivery.a libview.a libtrace.a libstacks.a libanalysis.a libreport.a \
	libsymbols.a libgpu.a libbase.a libprofile.la libmodel.la \
	$(RPATH_LDFLAGS) $(CURL_LIBS) $(MUNGE_LIBS) $(OTF2_LIBS) $(HWLOC_LIBS) $(METIS_LIBS) \
	$(LIBDW_LIBS) $(JANSSON_LIBS) $(INIH_LIBS) $(CMOCKA_LIBS) -lresolv -ldl -lpthread -lm

include lib/glibc/local.mk
include lib/model/local.mk
include lib/stack/local.mk
include lib/preload/local.mk
include lib/monitor/local.mk
include lib/openmp/local.mk
include lib/profile/local.mk
include lib/trace/local.mk
include api/local.mk
include reporter/base/local.mk
include reporter/symbols/local.mk
include reporter/gpu/local.mk
include reporter/report/local.mk
include reporter/analysis/local.mk
include reporter/profile/local.mk
include reporter/trace/local.mk
include reporter/view/local.mk
include reporter/delivery/local.mk
include reporter/portal/local.mk
include reporter/top/local.mk
include reporter/doctor/local.mk
include reporter/commands/local.mk
include spank/local.mk
include contrib/local.mk
include tests/local.mk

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
