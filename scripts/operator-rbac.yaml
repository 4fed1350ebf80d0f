# The rights of an operator that runs outside the cluster as the user "operator", as in the tests
# and the demo.
apiVersion: v1
kind: Namespace
metadata: {name: teardown-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: local-teardown, labels: {app.kubernetes.io/part-of: teardown}}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [namespaces], verbs: [create]}
  - {apiGroups: [""], resources: [namespaces/finalize], verbs: [update]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: local-teardown, labels: {app.kubernetes.io/part-of: teardown}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: local-teardown}
subjects: [{kind: User, name: operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: local-teardown, namespace: teardown-system, labels: {app.kubernetes.io/part-of: teardown}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: local-teardown, namespace: teardown-system, labels: {app.kubernetes.io/part-of: teardown}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: local-teardown}
subjects: [{kind: User, name: operator}]
