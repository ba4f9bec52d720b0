controller_sources += files(
  'binder.cpp',
  'evictor.cpp',
  'feed.cpp',
  'intake.cpp',
  'pod_controller.cpp',
  'reporter.cpp',
  'requests.cpp',
  'volume_binder.cpp',
)
