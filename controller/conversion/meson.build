controller_sources += files('convert.cpp', 'review.cpp')
