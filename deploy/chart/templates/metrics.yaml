{{- $component := dict "app.kubernetes.io/component" "metrics" -}}
apiVersion: v1
kind: Service
{{ include "greenlight.metadata" (dict "root" . "suffix" "-metrics" "labels" $component) }}
spec:
  selector:
    {{- include "greenlight.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 9080
      targetPort: metrics
{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "greenlight.metadata" (dict "root" $ "labels" .labels) }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "greenlight.selector" $ | nindent 6 }}
      {{- toYaml $component | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      {{- /* A series' `namespace` is its strategy's, not the pod's. */}}
      honorLabels: true
{{- end }}
{{- end }}
{{- with .Values.metrics.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "greenlight.metadata" (dict "root" $ "labels" .labels) }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.metrics.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "greenlight.metadata" (dict "root" $ "suffix" "-dashboard" "labels" .labels "annotations" .annotations) }}
data:
  greenlight.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
