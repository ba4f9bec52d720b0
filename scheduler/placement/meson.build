scheduler_sources += files(
  'batch.cpp',
  'claims.cpp',
  'diagnosis.cpp',
  'filters.cpp',
  'filters/volume_binding.cpp',
  'held_room.cpp',
  'node_search.cpp',
  'planner.cpp',
  'preemption.cpp',
)
