scheduler_sources += files(
  'checks.cpp',
  'detour.cpp',
  'group_blueprint.cpp',
  'group_plan.cpp',
  'group_report.cpp',
  'group_roster.cpp',
  'informative.cpp',
  'job_action.cpp',
  'preemption_notices.cpp',
  'queue_status.cpp',
  'reported_status.cpp',
  'workload_progress.cpp',
)
