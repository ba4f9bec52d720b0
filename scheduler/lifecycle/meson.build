scheduler_sources += files('job_action.cpp', 'queue_status.cpp', 'workload_progress.cpp')
