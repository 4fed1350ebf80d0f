# Without this policy the operator acts on nothing.
# Defaults are spelled out, or a second tool that applies this file would see a conflict.
# The first annotation asks AKS not to add exemptions to admission rules.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: teardown.dev
  labels:
    app.kubernetes.io/part-of: teardown
  annotations:
    admissions.enforcer/disabled: "true"
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [teardown.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [teardownrequests, teardownrequests/status]
        scope: "*"
      - apiGroups: [teardown.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [teardownprofiles]
        scope: "*"
  variables:
    # Three checks in one expression would pass the API server's limit on its cost.
    - {name: mayList, expression: "authorizer.group('*').resource('*').check('list').allowed()"}
    - {name: mayPatch, expression: "authorizer.group('*').resource('*').check('patch').allowed()"}
    - {name: mayDelete, expression: "authorizer.group('*').resource('*').check('delete').allowed()"}
    - name: admin
      expression: variables.mayList && variables.mayPatch && variables.mayDelete
    - name: isSpec
      expression: >-
        request.resource.resource == 'teardownrequests' && request.?subResource.orValue('') == ''
    - name: unchanged
      expression: >-
        oldObject != null && object.spec == oldObject.spec &&
        object.metadata.?annotations[?'teardown.dev/admitted'].orValue('') ==
        oldObject.metadata.?annotations[?'teardown.dev/admitted'].orValue('')
  validations:
    - expression: variables.isSpec || variables.admin
      reason: Forbidden
      message: >-
        only someone who may list, patch and delete everything may write a TeardownProfile or a request's status
    - expression: >-
        !variables.isSpec || variables.unchanged ||
        (has(object.spec.serviceAccount) &&
        authorizer.group('').resource('serviceaccounts').namespace(object.spec.serviceAccount['namespace']).name(object.spec.serviceAccount.name).check('impersonate').allowed())
        || variables.admin
      reason: Forbidden
      message: >-
        a request acts with the operator's rights, which you lack: write a spec.serviceAccount that you may impersonate
    - expression: >-
        !variables.isSpec || oldObject == null || variables.unchanged ||
        (has(oldObject.spec.serviceAccount) &&
        authorizer.group('').resource('serviceaccounts').namespace(oldObject.spec.serviceAccount['namespace']).name(oldObject.spec.serviceAccount.name).check('impersonate').allowed())
        || variables.admin
      reason: Forbidden
      message: >-
        this request acts with rights that you lack, so you may not change it: make one of your own
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: teardown.dev
  labels:
    app.kubernetes.io/part-of: teardown
  annotations:
    admissions.enforcer/disabled: "true"
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: teardown.dev
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: records.teardown.dev
  labels:
    app.kubernetes.io/part-of: teardown
  annotations:
    admissions.enforcer/disabled: "true"
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchExpressions:
        - key: teardown.dev/request-uid
          operator: Exists
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [secrets]
        scope: "*"
  variables:
    - {name: mayList, expression: "authorizer.group('*').resource('*').check('list').allowed()"}
    - {name: mayPatch, expression: "authorizer.group('*').resource('*').check('patch').allowed()"}
    - {name: mayDelete, expression: "authorizer.group('*').resource('*').check('delete').allowed()"}
  validations:
    - expression: variables.mayList && variables.mayPatch && variables.mayDelete
      reason: Forbidden
      message: only someone who may list, patch and delete everything may write a teardown's record
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: records.teardown.dev
  labels:
    app.kubernetes.io/part-of: teardown
  annotations:
    admissions.enforcer/disabled: "true"
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: records.teardown.dev
  validationActions: [Deny]
