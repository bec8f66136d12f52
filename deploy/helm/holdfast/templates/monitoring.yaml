{{- if .Values.monitoring.enabled }}
{{- $labels := merge (include "holdfast.labels" . | fromYaml) .Values.monitoring.labels }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "holdfast.name" . }}
  labels: {{ toJson $labels }}
spec:
  # The alert rules look for the job `holdfast`.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "holdfast.selector" . | nindent 6 }}
  endpoints:
    - port: holdfast
      scheme: {{ include "holdfast.scheme" . }}
      interval: {{ .Values.monitoring.interval | quote }}
      authorization:
        credentials:
          name: {{ required "set monitoring.existingSecret to a Secret with a viewer's token" .Values.monitoring.existingSecret | quote }}
          key: {{ .Values.monitoring.key | quote }}
      {{- if .Values.tls.existingSecret }}
      {{- if not .Values.monitoring.tlsConfig }}
      {{- fail "set monitoring.tlsConfig, so that Prometheus can check holdfast's certificate" }}
      {{- end }}
      tlsConfig: {{ toJson .Values.monitoring.tlsConfig }}
      {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "holdfast.name" . }}
  labels: {{ toJson $labels }}
spec:
  {{- .Files.Get "alerts.yml" | required "the chart lacks alerts.yml; take it from `make dist`, or copy it with its link followed" | nindent 2 }}
{{- end }}
