# Optimised like the product, since the benchmarks time calls into it.
test_support_dep = declare_dependency(
  link_with: static_library(
    'test_support',
    files('device_fixture.cpp', 'fake_cluster.cpp', 'pod_fixture.cpp', 'queue_fixture.cpp'),
    dependencies: lifecycle_dep,
    kwargs: from_root,
  ),
  dependencies: lifecycle_dep,
)
