libreporter_a_SOURCES += \
	reporter/portal/secret.c reporter/portal/secret.h \
	reporter/util/url.c reporter/util/url.h

dist_pkgdata_DATA += reporter/portal/openapi.yaml
EXTRA_DIST += contrib/demo-portal

if HAVE_PORTAL
dist_man_MANS += reporter/portal/popmeter-portal.1
nginxexampledir = $(pkgdatadir)/nginx
dist_nginxexample_DATA = contrib/nginx/popmeter.conf

command_PROGRAMS += popmeter-portal
popmeter_portal_SOURCES = \
	reporter/portal/access.c reporter/portal/access.h \
	reporter/portal/api.c \
	reporter/portal/clock.h \
	reporter/portal/compare.c \
	reporter/portal/credential.c reporter/portal/credential.h \
	reporter/portal/export.c \
	reporter/portal/handlers.h \
	reporter/portal/listen.c reporter/portal/listen.h \
	reporter/portal/login.c \
	reporter/portal/main.c \
	reporter/portal/monitoring.c reporter/portal/monitoring.h \
	reporter/portal/options.c reporter/portal/options.h \
	reporter/portal/portal.h \
	reporter/portal/query.c reporter/portal/query.h \
	reporter/portal/reply.c reporter/portal/reply.h \
	reporter/portal/routes.c reporter/portal/routes.h \
	reporter/portal/serve.c reporter/portal/serve.h \
	reporter/portal/server.c reporter/portal/server.h \
	reporter/portal/store/budget.c reporter/portal/store/budget.h \
	reporter/portal/store/catalog.c reporter/portal/store/catalog.h \
	reporter/portal/store/database.c reporter/portal/store/database.h \
	reporter/portal/store/filter.h \
	reporter/portal/store/headline.c reporter/portal/store/headline.h \
	reporter/portal/store/ingest.c reporter/portal/store/ingest.h \
	reporter/portal/store/jobs.c reporter/portal/store/jobs.h \
	reporter/portal/store/overview.c reporter/portal/store/overview.h \
	reporter/portal/store/record.c reporter/portal/store/record.h \
	reporter/portal/store/runs.c reporter/portal/store/runs.h \
	reporter/portal/store/schema.c reporter/portal/store/schema.h \
	reporter/portal/store/skim.c reporter/portal/store/skim.h \
	reporter/portal/store/sql.h \
	reporter/portal/store/store.c reporter/portal/store/store.h \
	reporter/portal/store/sums.h \
	reporter/portal/store/totals.c reporter/portal/store/totals.h \
	reporter/portal/store/upkeep.c reporter/portal/store/upkeep.h \
	reporter/portal/tickets.c reporter/portal/tickets.h \
	reporter/portal/watchdog.c reporter/portal/watchdog.h
popmeter_portal_CPPFLAGS = $(AM_CPPFLAGS) $(PORTAL_CFLAGS) $(MUNGE_CFLAGS)
popmeter_portal_LDADD = $(REPORTER_LIBS) $(PORTAL_LIBS) $(MUNGE_LIBS) -lpthread
endif

if HAVE_CURL
command_PROGRAMS += popmeter-fetch
popmeter_fetch_SOURCES = reporter/portal/fetch.c reporter/portal/credential.c
popmeter_fetch_CPPFLAGS = $(AM_CPPFLAGS) $(MUNGE_CFLAGS)
popmeter_fetch_LDADD = libhttp.a $(REPORTER_LIBS) $(CURL_LIBS) $(MUNGE_LIBS)
endif

# tests/portal/test_fuzz.py builds and runs these.
EXTRA_PROGRAMS += tests/portal/fuzz/reports tests/portal/fuzz/pages
FUZZ_SHARED = \
	tests/portal/fuzz/chance.h tests/portal/fuzz/use.c tests/portal/fuzz/use.h \
	reporter/compare/print.c reporter/report/export_csv.c reporter/report/export_mpip.c \
	reporter/report/export_talp.c
tests_portal_fuzz_reports_SOURCES = $(FUZZ_SHARED) reporter/portal/store/skim.c \
	tests/portal/fuzz/mutate.c tests/portal/fuzz/mutate.h tests/portal/fuzz/reports.c
tests_portal_fuzz_reports_LDADD = $(REPORTER_LIBS)
tests_portal_fuzz_pages_SOURCES = $(FUZZ_SHARED) tests/portal/fuzz/pages.c \
	reporter/top/canvas.c reporter/top/prometheus.c reporter/top/sampler.c \
	reporter/top/snapshot.c reporter/top/view.c reporter/top/view_ranks.c
tests_portal_fuzz_pages_LDADD = $(REPORTER_LIBS)
