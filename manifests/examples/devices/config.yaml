# The quota that each DeviceClass is charged to. Merge `resources` into the ConfigMap berth-config.
apiVersion: berth.dev/v1
kind: Configuration
resources:
  deviceClassMappings:
  - name: nvidia.com/gpu
    deviceClassNames: [gpu.nvidia.com]
  - name: example.com/gpu-memory
    deviceClassNames: [mig.nvidia.com]
    sources:
    - counter: {name: memory, driver: gpu.nvidia.com}
  - name: example.com/shared-memory
    deviceClassNames: [shared.example.com]
    sources:
    - capacity: {name: memory, driver: shared.example.com}
  - name: example.com/imex-channel
    deviceClassNames: [compute-domain-default-channel.nvidia.com]
