catch2 = dependency('catch2')

# Catch2's macros take minutes to optimise and gain nothing from it.
unoptimised = ['optimization=0', 'unity=off']
test_main = static_library('test_main', 'main.cpp', dependencies: catch2, override_options: unoptimised)

# Each folder is one program, so that a change rebuilds only the tests that can see it.
programs = ['api', 'config', 'client', 'runtime', 'placement', 'admission', 'lifecycle', 'gated', 'kinds', 'validation']
programs += 'base'
programs += 'metrics'
programs += 'simulator'
programs += 'inspect'
foreach name : programs
  test_sources = []
  test_deps = []
  subdir(name)
  test(
    name,
    executable(
      name + '_test',
      test_sources,
      dependencies: [catch2, test_deps],
      link_whole: test_main,
      override_options: unoptimised,
    ),
    timeout: 600,
  )
endforeach
