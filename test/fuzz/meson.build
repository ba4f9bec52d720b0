# hack/fuzz configures a build with libFuzzer's instrumentation. In any other, a target replays its seeds as a test.
fuzzing = '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
fuzz_engine = static_library('fuzz_engine', 'engine.cpp', cpp_args: '-fno-sanitize=all', kwargs: from_root)
fuzz_replay = static_library('fuzz_replay', 'replay.cpp', override_options: unoptimised, kwargs: from_root)

fuzz_targets = {
  'cel': [base_dep],
  'config': [config_dep],
  'expression': [api_dep],
  'kubeconfig': [client_dep],
  'quantity': [api_dep],
  'review': [controller_dep, nlohmann],
  'selector': [api_dep],
  'time': [api_dep],
  'watch': [informers_dep, spdlog],
}
foreach name, needs : fuzz_targets
  program = executable(
    name + '_fuzz',
    name + '.cpp',
    dependencies: needs,
    link_whole: fuzzing ? fuzz_engine : fuzz_replay,
    link_args: fuzzing ? ['-fsanitize=fuzzer'] : [],
    override_options: unoptimised,
    kwargs: from_root,
  )
  if not fuzzing
    test(name + '_seeds', program, args: meson.current_source_dir() / 'seeds' / name)
  endif
endforeach
