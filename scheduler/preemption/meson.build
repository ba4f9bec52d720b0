scheduler_sources += files(
  'candidates.cpp',
  'classical.cpp',
  'departures.cpp',
  'fair.cpp',
  'for_pods.cpp',
  'future.cpp',
  'victims.cpp',
)
