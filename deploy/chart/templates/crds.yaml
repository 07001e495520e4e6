{{- /*
These are templates because Helm never upgrades what is in a chart's crds/ folder. Deleting a CRD deletes every
object of its kind, so Helm, Argo CD and Flux are each told to keep them.
*/ -}}
{{- if .Values.crds.install }}
{{- $keep := dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "kustomize.toolkit.fluxcd.io/prune" "disabled"
}}
{{- range include "greenlight.crds" . | fromJson }}
---
{{ merge . (dict "metadata" (dict "annotations" $keep)) | toJson }}
{{- end }}
{{- end }}
