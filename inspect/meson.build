inspect_sources = files(
  'cluster_check.cpp',
  'cluster_check_text.cpp',
  'cluster_snapshot.cpp',
  'explain_pod.cpp',
  'explain_workload.cpp',
  'explanation.cpp',
  'explanation_text.cpp',
  'fit_report.cpp',
  'json.cpp',
  'kinds.cpp',
  'overview.cpp',
  'overview_text.cpp',
  'standing.cpp',
  'subjects.cpp',
)

inspect_dep = declare_dependency(
  link_with: static_library(
    'inspect',
    inspect_sources,
    dependencies: [simulator_dep, nlohmann],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [simulator_dep],
)
