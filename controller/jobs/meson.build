controller_sources += files(
  'ancestry.cpp',
  'claim.cpp',
  'job_calls.cpp',
  'job_controller.cpp',
  'job_controllers.cpp',
  'job_patch.cpp',
  'job_webhooks.cpp',
  'marks.cpp',
  'namespace_policy.cpp',
  'other_kinds.cpp',
  'topology_rules.cpp',
  'workload_draft.cpp',
)
