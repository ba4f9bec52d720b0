placement_world = static_library('placement_world', '../unit/placement/world.cpp', dependencies: scheduler_dep, kwargs: from_root)
foreach name : ['placement_bench', 'planning_bench']
  executable(name, name + '.cpp', link_with: placement_world, dependencies: scheduler_dep, kwargs: from_root)
endforeach
executable(
  'waiting_bench',
  'waiting_bench.cpp',
  '../unit/admission/world.cpp',
  dependencies: scheduler_dep,
  kwargs: from_root,
)
