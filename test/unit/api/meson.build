test_sources = files(
  'core/autoscalers_test.cpp',
  'core/resource_quota_test.cpp',
  'kinds/built_in_test.cpp',
  'kinds/expression_test.cpp',
  'kinds/rendering_test.cpp',
  'kinds/stages_test.cpp',
  'kueue/annotations_test.cpp',
  'kueue/encode_topology_test.cpp',
  'kueue/time_terms_test.cpp',
  'labels_test.cpp',
  'meta_test.cpp',
  'pod_resources_test.cpp',
  'resources_test.cpp',
)
test_deps = [config_dep]
