apiVersion: v1
kind: Namespace
metadata:
  name: teardown-system
  labels:
    app.kubernetes.io/part-of: teardown
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
---
# `kubectl delete` on this folder begins with the Namespace, which would take the backups with it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: backups.teardown.dev
  labels:
    app.kubernetes.io/part-of: teardown
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  paramKind: {apiVersion: v1, kind: Secret}
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchLabels:
        app.kubernetes.io/part-of: teardown
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces]
        scope: "*"
  validations:
    - expression: params.type != 'teardown.dev/record'
      reason: Forbidden
      messageExpression: >-
        'it holds backups, so it stays; if this policy is deleted too, trying again DESTROYS them. To give them up: kubectl delete secrets -l teardown.dev/request-uid -n ' + request.name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: backups.teardown.dev
  labels:
    app.kubernetes.io/part-of: teardown
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: backups.teardown.dev
  validationActions: [Deny]
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
        - {key: teardown.dev/request-uid, operator: Exists}
