test_sources = files(
  'admission_test.cpp',
  'backfill_test.cpp',
  'evictions_stop_test.cpp',
  'fairness_test.cpp',
  'gangs_test.cpp',
  'hold_rules_test.cpp',
  'holds_test.cpp',
  'pending_reason_test.cpp',
  'line_test.cpp',
  'preemption_test.cpp',
  'property_test.cpp',
  'standing_booking_test.cpp',
  'world.cpp',
)
test_deps = [lifecycle_dep]
