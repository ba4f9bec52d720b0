foreach name : ['admission_bench', 'large_gang_bench', 'placement_bench', 'planning_bench', 'waiting_bench']
  executable(name, name + '.cpp', dependencies: test_support_dep, kwargs: from_root)
endforeach
