test_sources = files(
  'nodes/scheduler_cache_test.cpp',
  'pending/pending_queue_test.cpp',
  'pending_reason_test.cpp',
  'quota/fair_sharing_test.cpp',
  'quota/quota_tree_test.cpp',
  'quota/run_time_history_test.cpp',
)
test_deps = [test_support_dep]
