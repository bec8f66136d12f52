{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "holdfast.name" . }}
  labels:
    {{- include "holdfast.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ toJson .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "holdfast.selector" . | nindent 6 }}
{{- end }}
