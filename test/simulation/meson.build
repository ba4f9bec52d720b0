# Most of a run's time goes into the JSON of these two, so they are optimised in every build.
simulated_store = static_library(
  'simulated_store',
  files('server/patches.cpp', 'server/store.cpp'),
  dependencies: [client_dep, nlohmann],
  override_options: ['optimization=1'],
  kwargs: from_root,
)

# For the webhooks that are shipped.
simulated_manifests = static_library(
  'simulated_manifests',
  'berth/manifests.cpp',
  cpp_args: '-DBERTH_WEBHOOKS="@0@"'.format(meson.project_source_root() / 'manifests/webhooks.yaml'),
  dependencies: [config_dep, nlohmann],
  override_options: unoptimised,
  kwargs: from_root,
)

simulation_sources = files(
  'berth/deployment.cpp',
  'berth/replica.cpp',
  'berth/webhooks.cpp',
  'checks/accounts.cpp',
  'checks/causes.cpp',
  'checks/devices.cpp',
  'checks/evictions.cpp',
  'checks/holds.cpp',
  'checks/liveness.cpp',
  'checks/safety.cpp',
  'cluster/administrator.cpp',
  'cluster/autoscaler.cpp',
  'cluster/check_controller.cpp',
  'cluster/claim_controller.cpp',
  'cluster/default_scheduler.cpp',
  'cluster/garbage_collector.cpp',
  'cluster/groups.cpp',
  'cluster/job_controller.cpp',
  'cluster/kubelet.cpp',
  'cluster/services.cpp',
  'cluster/submissions.cpp',
  'cluster/users.cpp',
  'main.cpp',
  'run.cpp',
  'server/network.cpp',
  'server/objects.cpp',
  'server/rest.cpp',
  'server/watch_stream.cpp',
)

test(
  'simulation',
  executable(
    'simulation_test',
    simulation_sources,
    dependencies: [controller_dep, config_dep, nlohmann, spdlog],
    link_whole: [simulated_store, simulated_manifests],
    override_options: unoptimised,
    kwargs: from_root,
  ),
  # A sanitized build is many times slower.
  args: get_option('b_sanitize') == 'none' ? [] : ['1-20'],
  suite: 'simulation',
  timeout: 600,
)
