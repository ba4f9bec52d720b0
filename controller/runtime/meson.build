controller_sources += files()
