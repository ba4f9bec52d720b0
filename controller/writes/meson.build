controller_sources += files('calls.cpp', 'encode.cpp', 'encode_topology.cpp', 'quote.cpp', 'refusals.cpp')
