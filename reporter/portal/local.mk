dist_pkgdata_DATA += reporter/portal/openapi.yaml
EXTRA_DIST += contrib/demo-portal

if HAVE_PORTAL
noinst_LIBRARIES += libportal.a
libportal_a_SOURCES = \
	reporter/portal/access.c reporter/portal/access.h reporter/portal/api.c \
	reporter/portal/compare.c reporter/portal/export.c \
	reporter/portal/handlers.h reporter/portal/listen.c reporter/portal/listen.h \
	reporter/portal/login.c reporter/portal/monitoring.c reporter/portal/monitoring.h \
	reporter/portal/portal.h \
	reporter/portal/query.c reporter/portal/query.h reporter/portal/reply.c \
	reporter/portal/reply.h reporter/portal/routes.c reporter/portal/routes.h \
	reporter/portal/serve.c reporter/portal/serve.h reporter/portal/server.c \
	reporter/portal/server.h reporter/portal/store/budget.c reporter/portal/store/budget.h \
	reporter/portal/store/accounts.c reporter/portal/store/accounts.h \
	reporter/portal/store/whole_job.c reporter/portal/store/whole_job.h \
	reporter/portal/store/digest.c reporter/portal/store/digest.h \
	reporter/portal/store/folding.c reporter/portal/store/folding.h \
	reporter/portal/store/history.c reporter/portal/store/history.h \
	reporter/portal/store/listing.c reporter/portal/store/listing.h \
	reporter/portal/store/order.c reporter/portal/store/order.h \
	reporter/portal/store/ranking.c reporter/portal/store/ranking.h \
	reporter/portal/store/selection.c reporter/portal/store/selection.h \
	reporter/portal/store/slow_nodes.c reporter/portal/store/slow_nodes.h \
	reporter/portal/store/database.c reporter/portal/store/database.h \
	reporter/portal/store/filter.h reporter/portal/store/headline.c \
	reporter/portal/store/headline.h reporter/portal/store/ingest.c \
	reporter/portal/store/ingest.h reporter/portal/store/jobs.c reporter/portal/store/jobs.h \
	reporter/portal/store/overview.c reporter/portal/store/overview.h \
	reporter/portal/store/record.c reporter/portal/store/record.h reporter/portal/store/runs.c \
	reporter/portal/store/runs.h reporter/portal/store/schema.c reporter/portal/store/schema.h \
	reporter/portal/store/sql.h \
	reporter/portal/store/store.c reporter/portal/store/store.h \
	reporter/portal/store/sums.c reporter/portal/store/sums.h \
	reporter/portal/store/totals.c reporter/portal/store/totals.h \
	reporter/portal/store/upkeep.c reporter/portal/store/upkeep.h reporter/portal/tickets.c \
	reporter/portal/tickets.h reporter/portal/watchdog.c reporter/portal/watchdog.h
dist_man_MANS += reporter/portal/popmeter-portal.1
nginxexampledir = $(pkgdatadir)/nginx
dist_nginxexample_DATA = contrib/nginx/popmeter.conf
endif
