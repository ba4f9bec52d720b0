foreach world, names : {'placement': ['placement_bench', 'planning_bench'], 'admission': ['admission_bench', 'waiting_bench']}
  source = '../unit' / world / 'world.cpp'
  library = static_library(world + '_world', source, dependencies: lifecycle_dep, kwargs: from_root)
  foreach name : names
    executable(name, name + '.cpp', link_with: library, dependencies: lifecycle_dep, kwargs: from_root)
  endforeach
endforeach
