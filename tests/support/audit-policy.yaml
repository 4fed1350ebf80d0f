apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
omitManagedFields: true
rules:
  - {level: None, users: ["system:apiserver"]}
  - {level: None, users: [admin, stand-in, controller-manager], verbs: [get, list, watch]}
  - {level: Metadata, verbs: [get, list, watch]}
  # Bodies that are large, and that no check reads.
  - {level: Metadata, users: [admin], resources: [{group: apiextensions.k8s.io}]}
  - {level: Metadata, users: [operator], verbs: [create], resources: [{group: "", resources: [secrets]}]}
  - {level: RequestResponse}
