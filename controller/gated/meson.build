controller_sources += files(
  'chores.cpp',
  'group_calls.cpp',
  'group_controller.cpp',
  'latecomers.cpp',
  'parent_webhooks.cpp',
  'parents.cpp',
  'pod_webhooks.cpp',
  'unqueued.cpp',
  'webhooks.cpp',
)
