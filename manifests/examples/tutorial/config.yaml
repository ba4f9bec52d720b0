# The one setting of the daemon that the tutorial needs. This is Berth's Configuration, not an object for kubectl.
apiVersion: berth.dev/v1
kind: Configuration
fairSharing:
  preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]
