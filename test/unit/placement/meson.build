test_sources = files(
  'filters_test.cpp',
  'displacement_test.cpp',
  'exhaustive_test.cpp',
  'notes_test.cpp',
  'preemption_test.cpp',
  'rooms_test.cpp',
  'scores_test.cpp',
  'state_test.cpp',
  'topology_test.cpp',
  'waiting_test.cpp',
  'world.cpp',
)
test_deps = [scheduler_dep, threads]
