noinst_LIBRARIES += libanalysis.a
libanalysis_a_SOURCES = \
	reporter/analysis/advice.c reporter/analysis/advice.h reporter/analysis/analysis.h \
	reporter/analysis/bindings.c reporter/analysis/bindings.h reporter/analysis/calls.c \
	reporter/analysis/calls.h reporter/analysis/compare.c reporter/analysis/compare.h \
	reporter/analysis/conclude.c reporter/analysis/cpus.c reporter/analysis/cpus.h \
	reporter/analysis/gate.c reporter/analysis/gate.h reporter/analysis/graph.c \
	reporter/analysis/graph.h reporter/analysis/grid.c reporter/analysis/grid.h \
	reporter/analysis/partition.c reporter/analysis/partition.h reporter/analysis/placement.c \
	reporter/analysis/placement.h reporter/analysis/rank_order.c \
	reporter/analysis/rank_order.h reporter/analysis/rating.c reporter/analysis/rating.h \
	reporter/analysis/drop.c reporter/analysis/drop.h reporter/analysis/median.h \
	reporter/analysis/node_speed.c reporter/analysis/node_speed.h \
	reporter/analysis/hours.c reporter/analysis/hours.h \
	reporter/analysis/job.h reporter/analysis/job_account.c reporter/analysis/job_array.c \
	reporter/analysis/job_digest.c reporter/analysis/job_findings.c \
	reporter/analysis/job_parts.h reporter/analysis/job_view.c reporter/analysis/rules_job.c \
	reporter/analysis/job_gpus.c reporter/analysis/job_gpus.h reporter/analysis/rules_gpu.c \
	reporter/analysis/losses.c reporter/analysis/losses.h reporter/analysis/verdict.c \
	reporter/analysis/rules_balance.c reporter/analysis/rules_roles.c \
	reporter/analysis/rules_stalls.c \
	reporter/analysis/rules_communication.c reporter/analysis/rules_launch.c \
	reporter/analysis/topology.c reporter/analysis/words.c reporter/analysis/words.h
