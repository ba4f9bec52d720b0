test_sources = files(
  'daemon/config_keeper_test.cpp',
  'daemon/standby_test.cpp',
  'framework/reconciler_test.cpp',
  'framework/recorder_test.cpp',
  'framework/refusals_test.cpp',
  'jobs/job_calls_test.cpp',
  'metrics/gauges_test.cpp',
  'metrics/page_test.cpp',
  'metrics/queue_counters_test.cpp',
  'server/admission_review_test.cpp',
  'server/certificate_source_test.cpp',
  'server/http_server_test.cpp',
  'server/scrape_guard_test.cpp',
  'visibility/reporter_test.cpp',
  'workloads/previewer_test.cpp',
)
test_deps = [test_support_dep, controller_dep, nlohmann]
