apiVersion: v1
kind: Service
metadata:
  name: {{ include "holdfast.name" . }}
  labels:
    {{- include "holdfast.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "holdfast.selector" . | nindent 4 }}
  ports:
    - name: holdfast
      port: {{ .Values.service.port }}
      targetPort: holdfast
