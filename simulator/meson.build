fs = import('fs')

crds = []
foreach plural : [
  'admissionchecks',
  'clusterqueues',
  'cohorts',
  'localqueues',
  'provisioningrequestconfigs',
  'reservations',
  'resourceflavors',
  'topologies',
  'workloadpriorityclasses',
  'workloads',
]
  crds += fs.read('../manifests/definitions' / plural + '.yaml')
endforeach

embedded = configure_file(
  input: 'embedded.cpp.in',
  output: 'embedded.cpp',
  configuration: {'CRDS': '---\n'.join(crds)},
)

simulator_sources = files(
  'input/dry_run_create.cpp',
  'input/load_cluster.cpp',
  'input/manifest.cpp',
  'input/more_nodes.cpp',
  'input/object.cpp',
  'input/owner_index.cpp',
  'input/queue_annotation.cpp',
  'input/reader.cpp',
  'input/schema.cpp',
  'input/submission.cpp',
  'input/workload_memo.cpp',
  'report/json.cpp',
  'report/rows.cpp',
  'report/side_by_side.cpp',
  'report/table.cpp',
  'run/arrival.cpp',
  'run/engine.cpp',
  'run/engine_jobs.cpp',
  'run/headway.cpp',
  'run/replay.cpp',
  'run/simulated_pods.cpp',
  'run/totals.cpp',
  'run/usage_log.cpp',
  'simulate.cpp',
)

simulator_dep = declare_dependency(
  link_with: static_library(
    'simulator',
    simulator_sources,
    embedded,
    dependencies: [lifecycle_dep, pages_dep, nlohmann],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [lifecycle_dep],
)
