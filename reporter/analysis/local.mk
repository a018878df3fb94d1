libreporter_a_SOURCES += \
	reporter/analysis/advice.c reporter/analysis/advice.h reporter/analysis/analysis.h \
	reporter/analysis/bindings.c reporter/analysis/bindings.h \
	reporter/analysis/calls.c reporter/analysis/calls.h \
	reporter/analysis/cpus.c reporter/analysis/cpus.h \
	reporter/analysis/graph.c reporter/analysis/graph.h \
	reporter/analysis/grid.c reporter/analysis/grid.h \
	reporter/analysis/order_files.c \
	reporter/analysis/partition.c reporter/analysis/partition.h \
	reporter/analysis/placement.c reporter/analysis/placement.h \
	reporter/analysis/print.c \
	reporter/analysis/rank_order.c reporter/analysis/rank_order.h \
	reporter/analysis/rules_balance.c reporter/analysis/rules_communication.c \
	reporter/analysis/rules_launch.c \
	reporter/analysis/topology.c \
	reporter/analysis/words.c reporter/analysis/words.h
AM_CPPFLAGS += $(HWLOC_CFLAGS)
REPORTER_LIBS += $(HWLOC_LIBS) $(METIS_LIBS) -lm
