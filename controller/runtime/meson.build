controller_sources += files(
  'certificate.cpp',
  'certificate_keeper.cpp',
  'daemon.cpp',
  'http_server.cpp',
  'reconciler.cpp',
  'recorder.cpp',
  'review.cpp',
  'scheduling_loop.cpp',
  'work_queue.cpp',
)
