apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: backups.teardown.dev
spec:
  paramKind: {apiVersion: v1, kind: Secret}
  matchConstraints:
    objectSelector:
      matchLabels:
        app.kubernetes.io/part-of: teardown
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces]
  validations:
    - expression: params.type != 'teardown.dev/record'
      reason: Forbidden
      messageExpression: >-
        'it holds backups, so it stays. To give them up: kubectl delete secrets -l teardown.dev/request-uid -n ' + request.name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: backups.teardown.dev
spec:
  policyName: backups.teardown.dev
  validationActions: [Deny]
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
        - {key: teardown.dev/request-uid, operator: Exists}
