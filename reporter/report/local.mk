libreporter_a_SOURCES += \
	reporter/report/efficiency.c reporter/report/report.h \
	reporter/report/json.c reporter/report/json.h \
	reporter/report/table.c reporter/report/table.h \
	reporter/report/text.c reporter/report/text.h
