# Four of these name a conversion webhook. With one version, the API server never calls it, and Berth has none. Where
# Berth or Kueue once converted those kinds, the CRD has a caBundle that another field manager owns. A server-side apply
# cannot remove that caBundle, and is refused if it removes the rest of the stanza.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- admissionchecks.yaml
- clusterqueues.yaml
- cohorts.yaml
- dailyusages.yaml
- localqueues.yaml
- provisioningrequestconfigs.yaml
- reservations.yaml
- resourceflavors.yaml
- topologies.yaml
- workloadpriorityclasses.yaml
- workloads.yaml
