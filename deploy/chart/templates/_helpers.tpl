{{/* Short enough that a Service's suffix still fits in 63 characters. */}}
{{- define "greenlight.name" -}}
{{- $name := ternary .Release.Name (printf "%s-greenlight" .Release.Name) (contains "greenlight" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "greenlight.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "greenlight.name" .) -}}
{{- end -}}

{{- define "greenlight.selector" -}}
app.kubernetes.io/name: greenlight
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/*
The metadata of an object in the release's namespace. Takes `root`, and optionally `suffix` (or a whole `name`),
`labels` and `annotations`.
*/}}
{{- define "greenlight.metadata" -}}
metadata:
  name: {{ .name | default (print (include "greenlight.name" .root) (.suffix | default "")) | quote }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels:
    {{- include "greenlight.selector" .root | nindent 4 }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{/* The CRDs, as a JSON object by plural name. */}}
{{- define "greenlight.crds" -}}
{{- $crds := dict -}}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" -}}
{{- $crd := $.Files.Get $path | fromYaml -}}
{{- $_ := set $crds $crd.spec.names.plural $crd -}}
{{- else -}}
{{- fail "files/crds must lead to the repository's crds/ folder; use a checkout that keeps symbolic links, or a chart made by `helm package`" -}}
{{- end -}}
{{- toJson $crds -}}
{{- end -}}
