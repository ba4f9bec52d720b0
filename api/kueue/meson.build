api_sources += files()
