{{/* Names are fixed: two installs would each act on every request. */}}

{{- define "teardown.selector" -}}
app.kubernetes.io/name: teardown
{{- end }}

{{/* No plan takes what is part of teardown. */}}
{{- define "teardown.labels" -}}
{{ include "teardown.selector" . }}
app.kubernetes.io/part-of: teardown
{{- end }}

{{/*
Name, labels and annotations, given any more labels. The GitOps tool that applied us may be the one
that is being removed, and must not prune us midway.
*/}}
{{- define "teardown.metadata" -}}
name: teardown
labels:
  {{- merge (include "teardown.labels" . | fromYaml) . | toYaml | nindent 2 }}
annotations:
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
  fluxcd.controlplane.io/prune: disabled
  kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{- define "teardown.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}
