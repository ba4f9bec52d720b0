controller_sources += files('job_calls.cpp', 'job_controller.cpp', 'job_webhooks.cpp', 'namespace_policy.cpp')
