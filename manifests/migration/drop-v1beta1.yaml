# A JSON patch for a CRD that Kueue installed: it drops v1beta1, so that the CRD needs no conversion webhook.
# The API server refuses it while objects are stored as v1beta1.
- {op: test, path: /spec/versions/0/name, value: v1beta1}
- {op: remove, path: /spec/versions/0}
- {op: replace, path: /spec/conversion, value: {strategy: None}}
