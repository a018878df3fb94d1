noinst_LTLIBRARIES += libmodel.la
libmodel_la_SOURCES = \
	lib/model/metrics.c lib/model/metrics.h \
	lib/model/page.h
