scheduler_sources += files(
  'checks.cpp',
  'job_action.cpp',
  'preemption_notices.cpp',
  'queue_status.cpp',
  'workload_progress.cpp',
)
