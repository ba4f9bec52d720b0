# The part of Berth's Configuration that describes an in-house kind. See docs/job-kinds.md.
apiVersion: berth.dev/v1
kind: Configuration
integrations:
  customFrameworks:
  - apiVersion: example.com/v1
    kind: Simulation
    resource: simulations
    suspend: spec.control.paused
    podSets:
    - name: coordinator
      template: spec.coordinator
    - forEach: spec.regions
      nameFrom: item.name
      template: item.template
      count: item.cells * (item.podsPerCell ?? 1)
      reclaimable: status.regions[name == item.name].donePods
      podLabels:
        example.com/simulation: metadata.name
    active: status.livePods > 0
    ready: status.phase == 'Running'
    succeeded: status.phase == 'Done'
    failed: condition('Failed')
    message: status.summary
