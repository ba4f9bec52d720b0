# A made-up day: eight large training jobs among 32 small ones. Each has a time limit somewhat above its run time, which
# is all that backfill knows of it.
apiVersion: v1
kind: List
items:
- &job
  apiVersion: batch/v1
  kind: Job
  metadata:
    name: pretrain-7b
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "25200"}
    annotations: {berth.dev/submit-at: 0m, berth.dev/run-for: 6h40m}
  spec: &three-nodes
    parallelism: 3
    completions: 3
    template: &eight-gpus
      spec:
        restartPolicy: Never
        containers: [{name: main, image: example.com/train, resources: {limits: {nvidia.com/gpu: 8}}}]
- <<: *job
  metadata:
    name: detector
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "18000"}
    annotations: {berth.dev/submit-at: 0m, berth.dev/run-for: 4h50m}
  spec: &two-nodes
    parallelism: 2
    completions: 2
    template: *eight-gpus
- <<: *job
  metadata:
    name: eval-1
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "3600"}
    annotations: {berth.dev/submit-at: 40m, berth.dev/run-for: 50m}
  spec: &two-gpus
    parallelism: 1
    completions: 1
    template:
      spec:
        restartPolicy: Never
        containers: [{name: main, image: example.com/train, resources: {limits: {nvidia.com/gpu: 2}}}]
- <<: *job
  metadata:
    name: pretrain-30b
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "19800"}
    annotations: {berth.dev/submit-at: 45m, berth.dev/run-for: 5h}
  spec: &five-nodes
    parallelism: 5
    completions: 5
    template: *eight-gpus
- <<: *job
  metadata:
    name: tune-1
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "7200"}
    annotations: {berth.dev/submit-at: 1h6m, berth.dev/run-for: 1h20m}
  spec: &one-node
    parallelism: 1
    completions: 1
    template: *eight-gpus
- <<: *job
  metadata:
    name: diffusion
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "16200"}
    annotations: {berth.dev/submit-at: 1h40m, berth.dev/run-for: 4h}
  spec: *three-nodes
- <<: *job
  metadata:
    name: ablate-1
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 1h47m, berth.dev/run-for: 1h5m}
  spec: &four-gpus
    parallelism: 1
    completions: 1
    template:
      spec:
        restartPolicy: Never
        containers: [{name: main, image: example.com/train, resources: {limits: {nvidia.com/gpu: 4}}}]
- <<: *job
  metadata:
    name: tune-2
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "10800"}
    annotations: {berth.dev/submit-at: 2h23m, berth.dev/run-for: 2h20m}
  spec: *one-node
- <<: *job
  metadata:
    name: eval-2
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 2h49m, berth.dev/run-for: 1h10m}
  spec: *two-gpus
- <<: *job
  metadata:
    name: tune-3
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "7200"}
    annotations: {berth.dev/submit-at: 3h35m, berth.dev/run-for: 1h25m}
  spec: *one-node
- <<: *job
  metadata:
    name: ablate-2
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 4h11m, berth.dev/run-for: 1h}
  spec: *four-gpus
- <<: *job
  metadata:
    name: tune-4
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "10800"}
    annotations: {berth.dev/submit-at: 4h52m, berth.dev/run-for: 2h15m}
  spec: *one-node
- <<: *job
  metadata:
    name: eval-3
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "3600"}
    annotations: {berth.dev/submit-at: 5h33m, berth.dev/run-for: 40m}
  spec: *two-gpus
- <<: *job
  metadata:
    name: tune-5
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "10800"}
    annotations: {berth.dev/submit-at: 5h54m, berth.dev/run-for: 2h20m}
  spec: *one-node
- <<: *job
  metadata:
    name: ablate-3
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "9000"}
    annotations: {berth.dev/submit-at: 6h25m, berth.dev/run-for: 1h55m}
  spec: *four-gpus
- <<: *job
  metadata:
    name: tune-6
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "7200"}
    annotations: {berth.dev/submit-at: 7h6m, berth.dev/run-for: 1h25m}
  spec: *one-node
- <<: *job
  metadata:
    name: eval-4
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "3600"}
    annotations: {berth.dev/submit-at: 7h32m, berth.dev/run-for: 40m}
  spec: *two-gpus
- <<: *job
  metadata:
    name: tune-7
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 8h33m, berth.dev/run-for: 1h10m}
  spec: *one-node
- <<: *job
  metadata:
    name: ablate-4
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "7200"}
    annotations: {berth.dev/submit-at: 8h44m, berth.dev/run-for: 1h40m}
  spec: *four-gpus
- <<: *job
  metadata:
    name: tune-8
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "9000"}
    annotations: {berth.dev/submit-at: 9h45m, berth.dev/run-for: 2h10m}
  spec: *one-node
- <<: *job
  metadata:
    name: distil
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "21600"}
    annotations: {berth.dev/submit-at: 10h, berth.dev/run-for: 5h30m}
  spec: *three-nodes
- <<: *job
  metadata:
    name: eval-5
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 10h11m, berth.dev/run-for: 55m}
  spec: *two-gpus
- <<: *job
  metadata:
    name: tune-9
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 10h52m, berth.dev/run-for: 1h10m}
  spec: *one-node
- <<: *job
  metadata:
    name: ablate-5
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 11h23m, berth.dev/run-for: 1h15m}
  spec: *four-gpus
- <<: *job
  metadata:
    name: video
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "16200"}
    annotations: {berth.dev/submit-at: 11h30m, berth.dev/run-for: 4h20m}
  spec: *three-nodes
- <<: *job
  metadata:
    name: tune-10
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "10800"}
    annotations: {berth.dev/submit-at: 12h4m, berth.dev/run-for: 2h25m}
  spec: *one-node
- <<: *job
  metadata:
    name: eval-6
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 12h30m, berth.dev/run-for: 55m}
  spec: *two-gpus
- <<: *job
  metadata:
    name: pretrain-13b
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "16200"}
    annotations: {berth.dev/submit-at: 13h, berth.dev/run-for: 4h}
  spec: *five-nodes
- <<: *job
  metadata:
    name: tune-11
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "7200"}
    annotations: {berth.dev/submit-at: 13h21m, berth.dev/run-for: 1h45m}
  spec: *one-node
- <<: *job
  metadata:
    name: ablate-6
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 13h47m, berth.dev/run-for: 1h15m}
  spec: *four-gpus
- <<: *job
  metadata:
    name: tune-12
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "9000"}
    annotations: {berth.dev/submit-at: 14h8m, berth.dev/run-for: 1h55m}
  spec: *one-node
- <<: *job
  metadata:
    name: eval-7
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 15h4m, berth.dev/run-for: 1h10m}
  spec: *two-gpus
- <<: *job
  metadata:
    name: tune-13
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "7200"}
    annotations: {berth.dev/submit-at: 15h25m, berth.dev/run-for: 1h25m}
  spec: *one-node
- <<: *job
  metadata:
    name: ablate-7
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "9000"}
    annotations: {berth.dev/submit-at: 16h21m, berth.dev/run-for: 1h50m}
  spec: *four-gpus
- <<: *job
  metadata:
    name: tune-14
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "9000"}
    annotations: {berth.dev/submit-at: 16h32m, berth.dev/run-for: 1h55m}
  spec: *one-node
- <<: *job
  metadata:
    name: eval-8
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "5400"}
    annotations: {berth.dev/submit-at: 17h33m, berth.dev/run-for: 1h5m}
  spec: *two-gpus
- <<: *job
  metadata:
    name: segmenter
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "12600"}
    annotations: {berth.dev/submit-at: 18h, berth.dev/run-for: 3h20m}
  spec: *two-nodes
- <<: *job
  metadata:
    name: tune-15
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "10800"}
    annotations: {berth.dev/submit-at: 18h4m, berth.dev/run-for: 2h15m}
  spec: *one-node
- <<: *job
  metadata:
    name: ablate-8
    labels: {kueue.x-k8s.io/queue-name: language, kueue.x-k8s.io/max-exec-time-seconds: "9000"}
    annotations: {berth.dev/submit-at: 18h45m, berth.dev/run-for: 2h5m}
  spec: *four-gpus
- <<: *job
  metadata:
    name: tune-16
    labels: {kueue.x-k8s.io/queue-name: vision, kueue.x-k8s.io/max-exec-time-seconds: "7200"}
    annotations: {berth.dev/submit-at: 19h6m, berth.dev/run-for: 1h40m}
  spec: *one-node
