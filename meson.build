project(
  'berth',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: [
    # Meson 1.0 does not know C++23, so the standard is passed as a flag below.
    'cpp_std=none',
    'warning_level=2',
    'werror=true',
    'b_staticpic=false',
    # Headers and their templates cost each unit about as much as ten sources do.
    'unity=on',
    'unity_size=32',
  ],
)

if meson.get_compiler('cpp').get_id() != 'clang'
  error('Berth needs Clang 19 or later, for its lock analysis and coroutines. Run hack/build, or set CXX=clang++-19.')
endif

add_project_arguments(
  '-std=c++23',
  '-Wthread-safety',
  '-Wthread-safety-beta',
  '-Wshadow',
  '-Wimplicit-fallthrough',
  '-Wno-missing-designated-field-initializers',
  # Unity files name sources by absolute paths, which would reach the binary through assert.
  '-fmacro-prefix-map=@0@/='.format(meson.project_build_root()),
  language: 'cpp',
)

root = include_directories('.')
# Headers are named from the root alone. Otherwise base/time.h would hide <time.h>.
from_root = {'include_directories': root, 'implicit_include_directories': false}

precompiled_args = [
  '-fpch-instantiate-templates',
  # For ccache: a precompiled header stays valid if its source is only touched, but is no use to another clone, since it
  # holds absolute paths. The seed has no effect but to make the folder part of ccache's key.
  '-Xclang',
  '-fno-pch-timestamp',
  '-frandom-seed=' + meson.project_build_root(),
]
# A unity build reads the headers too few times to gain from precompiling them.
if get_option('unity') != 'on'
  add_project_arguments(precompiled_args, language: 'cpp')
  from_root += {'cpp_pch': meson.project_source_root() / 'hack/precompiled.hpp'}
endif

threads = dependency('threads')
boost = dependency('boost', version: '>=1.81')
openssl = dependency('openssl')
fmt = dependency('fmt')
spdlog = dependency('spdlog')
nlohmann = dependency('nlohmann_json')
simdjson = dependency('simdjson')
yaml = dependency('yaml-0.1')
yaml_cpp = dependency('yaml-cpp')
utf8proc = dependency('libutf8proc')
re2 = dependency('re2')
cli11 = dependency('CLI11')
prometheus = dependency('prometheus-cpp-core')

subdir('base')
subdir('pages')
subdir('api')
subdir('config')
subdir('client')
subdir('informers')
subdir('cache')
subdir('scheduler')
subdir('lifecycle')
subdir('simulator')
subdir('inspect')
subdir('controller')
subdir('cmd')

# Declared here, so that it lands at the top of the build folder.
executable(
  'berth',
  cmd_sources,
  cpp_args: '-DBERTH_VERSION="@0@"'.format(meson.project_version()),
  # The first library supplies the templates that several share, so the daemon's comes first and its pages lie together.
  dependencies: [controller_dep, inspect_dep, simulator_dep, config_dep, cli11, nlohmann, spdlog],
  link_args: meson.get_compiler('cpp').get_linker_id() == 'ld.lld' ? ['-Wl,--gc-sections', '-Wl,--icf=safe'] : [],
  install: true,
  kwargs: from_root,
)

# By these names kubectl finds its plugin `berth`, and that plugin's completion.
foreach link : ['kubectl-berth', 'kubectl_complete-berth']
  install_symlink(link, pointing_to: 'berth', install_dir: get_option('bindir'))
endforeach
meson.add_install_script('hack/install-completions', meson.current_build_dir() / 'berth', get_option('datadir'))
install_subdir('manifests', install_dir: get_option('datadir') / 'berth')
install_subdir('docs', install_dir: get_option('datadir') / 'doc/berth')
install_data('README.md', 'CHANGELOG.md', install_dir: get_option('datadir') / 'doc/berth')

subdir('test')
