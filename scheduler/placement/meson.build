scheduler_sources += files()
