controller_sources += files('calls.cpp', 'encode.cpp')
