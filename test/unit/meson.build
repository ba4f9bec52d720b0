catch2 = dependency('catch2')

# Catch2's macros take minutes to optimise and gain nothing from it.
unoptimised = ['optimization=0']
test_main = static_library('test_main', 'main.cpp', dependencies: catch2, override_options: unoptimised)

# Each top-level folder of the product has one program, so that a change rebuilds only the tests that can see it. The
# folder's meson.build sets test_sources and test_deps.
programs = [
  'base',
  'api',
  'config',
  'client',
  'informers',
  'cache',
  'scheduler',
  'lifecycle',
  'controller',
  'simulator',
  'inspect',
]
foreach name : programs
  subdir(name)
  program = executable(
    name + '_test',
    test_sources,
    cpp_args: precompiled_args,
    cpp_pch: meson.current_source_dir() / 'precompiled.hpp',
    dependencies: [catch2, test_deps],
    link_whole: test_main,
    override_options: unoptimised,
  )
  test(name, program, timeout: 600, workdir: meson.project_source_root())
endforeach
