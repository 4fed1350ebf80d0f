apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "teardown.metadata" dict | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "teardown.metadata" dict | nindent 2 }}
rules:
  # Which kinds an operator brings, and what its objects own, is known only once a request names it.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch, patch, delete]
  # Objects stranded by a force-finalized namespace can be released only while it exists.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create]
  # An entry in a namespace's spec.finalizers that a request forces can be removed only this way.
  - apiGroups: [""]
    resources: [namespaces/finalize]
    verbs: [update]
  # To act as a request's serviceAccount.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  # Requests are cluster-scoped, so their events are not in our namespace.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # The policy that keeps a namespace of our own while it holds backups.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [backups.teardown.dev]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "teardown.metadata" dict | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
rules:
  # Backups.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "teardown.metadata" dict | nindent 2 }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: teardown
subjects:
  - kind: ServiceAccount
    name: teardown
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
