apiVersion: v1
kind: Service
{{ include "greenlight.metadata" (dict "root" . "suffix" "-webhook" "annotations" .Values.webhook.service.annotations) }}
spec:
  type: {{ .Values.webhook.service.type }}
  selector:
    {{- include "greenlight.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.webhook.service.port }}
      targetPort: webhook
{{- with .Values.webhook.ingress }}
{{- if .enabled }}
{{- $host := required "set webhook.ingress.host to the name at which your git host reaches Greenlight" .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "greenlight.metadata" (dict "root" $ "suffix" "-webhook" "annotations" .annotations) }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "greenlight.name" $ }}-webhook
                port:
                  name: http
{{- end }}
{{- end }}
