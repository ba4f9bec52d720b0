controller_sources += files(
  'instruments.cpp',
  'measured.cpp',
  'notes.cpp',
  'page.cpp',
  'placement_gauges.cpp',
  'process.cpp',
  'queue_counters.cpp',
  'queue_gauges.cpp',
  'queue_watch.cpp',
  'server.cpp',
  'sheet.cpp',
  'transitions.cpp',
)
