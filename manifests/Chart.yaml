# The chart shares this folder with the kustomization, and its templates read the same files.
apiVersion: v2
name: berth
description: Queues batch jobs against quota through Kueue's API, and starts each one whole.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
keywords: [batch, gang-scheduling, gpu, kueue, quota]
