executable(
  'placement_bench',
  'placement_bench.cpp',
  '../unit/placement/world.cpp',
  dependencies: scheduler_dep,
  kwargs: from_root,
)
