test_sources = files(
  'job/counting_test.cpp',
  'job/job_action_test.cpp',
  'job/job_histories_test.cpp',
  'job/slices_test.cpp',
  'job/stages_test.cpp',
  'job_fixture.cpp',
  'pod_group_fixture.cpp',
  'podgroup/group_draft_test.cpp',
  'podgroup/group_histories_test.cpp',
  'podgroup/group_plan_test.cpp',
  'queue/queue_status_test.cpp',
  'webhooks/gated_webhooks_test.cpp',
  'webhooks/job_webhooks_test.cpp',
  'webhooks/queue_webhooks_test.cpp',
  'workload/provisioning_test.cpp',
  'workload/status_writes_test.cpp',
  'workload/workload_progress_test.cpp',
  'workload_fixture.cpp',
)
# The pod groups' fixture applies the controller's patches.
test_deps = [test_support_dep, controller_dep, nlohmann]
