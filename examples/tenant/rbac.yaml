# An admin applies this to let the group team-a tear down objects in the namespace team-a.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: teardown-requester}
rules:
  # Whoever may delete requests can stop anyone's, so that is left out.
  - {apiGroups: [teardown.dev], resources: [teardownrequests], verbs: [create, get, list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: team-a-teardown-requester}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: teardown-requester}
subjects: [{kind: Group, name: team-a}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: remover, namespace: team-a}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: act-as-remover, namespace: team-a}
rules:
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [remover], verbs: [impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: act-as-remover, namespace: team-a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: act-as-remover}
subjects: [{kind: Group, name: team-a}]
---
# The team gains all of this, so narrow it to what they should have.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: remover, namespace: team-a}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [list, watch, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: remover, namespace: team-a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: remover}
subjects: [{kind: ServiceAccount, name: remover, namespace: team-a}]
---
# A plan needs the definitions of the kinds that it removes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: crd-reader}
rules:
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: team-a-remover-crd-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: crd-reader}
subjects: [{kind: ServiceAccount, name: remover, namespace: team-a}]
