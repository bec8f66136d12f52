{{- define "holdfast.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" | quote -}}
{{- end -}}

{{- define "holdfast.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "holdfast.labels" -}}
{{ include "holdfast.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "holdfast.scheme" -}}
{{- if .Values.tls.existingSecret -}}
https
{{- else if .Values.allowPlainHttp -}}
http
{{- else -}}
{{- fail "set tls.existingSecret, or allowPlainHttp=true behind a proxy that ends TLS" -}}
{{- end -}}
{{- end -}}

{{/* Not /readyz: that fails on all replicas in a database outage, when their last answers are needed most. */}}
{{- define "holdfast.probe" -}}
httpGet:
  path: /healthz
  port: holdfast
  scheme: {{ include "holdfast.scheme" . | upper }}
timeoutSeconds: 5
{{- end -}}
