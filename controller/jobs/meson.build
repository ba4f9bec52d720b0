controller_sources += files(
  'claim.cpp',
  'job_calls.cpp',
  'job_controller.cpp',
  'job_webhooks.cpp',
  'namespace_policy.cpp',
  'topology_rules.cpp',
  'workload_draft.cpp',
)
