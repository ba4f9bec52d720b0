lifecycle_sources = files(
  'job/job_action.cpp',
  'podgroup/group_blueprint.cpp',
  'podgroup/group_plan.cpp',
  'podgroup/group_report.cpp',
  'podgroup/group_roster.cpp',
  'queue/queue_status.cpp',
  'workload/checks.cpp',
  'workload/detour.cpp',
  'workload/informative.cpp',
  'workload/preemption_notices.cpp',
  'workload/reported_status.cpp',
  'workload/workload_progress.cpp',
)

lifecycle_dep = declare_dependency(
  link_with: static_library(
    'lifecycle',
    lifecycle_sources,
    dependencies: [scheduler_dep],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [scheduler_dep],
)
