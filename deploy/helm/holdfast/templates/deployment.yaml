apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "holdfast.name" . }}
  labels:
    {{- include "holdfast.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "holdfast.selector" . | nindent 6 }}
  strategy:
    rollingUpdate:
      # An old replica stops only once a new one serves.
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      labels:
        {{- include "holdfast.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      # Otherwise a service named holdfast adds variables that look like holdfast's settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "holdfast.selector" . | nindent 14 }}
      containers:
        - name: holdfast
          {{- $repository := required "set image.repository to where you have pushed the image" .Values.image.repository }}
          image: {{ printf "%s:%v" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          ports:
            - name: holdfast
              containerPort: 8144
          env:
            - name: HOLDFAST_DATABASE_URL_FILE
              value: {{ printf "/run/holdfast/database/%s" .Values.database.key | quote }}
            - name: HOLDFAST_ADMIN_TOKEN_FILE
              value: {{ printf "/run/holdfast/admin/%s" .Values.adminToken.key | quote }}
            {{- if .Values.tls.existingSecret }}
            {{- range $setting, $key := dict "CERT" "tls.crt" "KEY" "tls.key" "CA" .Values.tls.caKey "CRL" .Values.tls.crlKey }}
            {{- if $key }}
            - name: HOLDFAST_TLS_{{ $setting }}
              value: {{ printf "/run/holdfast/tls/%s" $key | quote }}
            {{- end }}
            {{- end }}
            {{- else }}
            - name: HOLDFAST_ALLOW_PLAIN_HTTP
              value: "true"
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          startupProbe:
            {{- include "holdfast.probe" . | nindent 12 }}
            periodSeconds: 2
            failureThreshold: {{ div .Values.startupSeconds 2 }}
          readinessProbe:
            {{- include "holdfast.probe" . | nindent 12 }}
            periodSeconds: 5
          livenessProbe:
            {{- include "holdfast.probe" . | nindent 12 }}
            failureThreshold: 6
          lifecycle:
            preStop:
              # New connections keep coming until every node has heard that this pod is going.
              exec:
                command: [sleep, "5"]
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: database, mountPath: /run/holdfast/database, readOnly: true}
            - {name: admin, mountPath: /run/holdfast/admin, readOnly: true}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /run/holdfast/tls, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- $database := required "set database.existingSecret to a Secret with the database's URL" .Values.database.existingSecret }}
        {{- $admin := required "set adminToken.existingSecret to a Secret with a long, random token" .Values.adminToken.existingSecret }}
        {{- range $name, $secret := dict "database" $database "admin" $admin "tls" .Values.tls.existingSecret }}
        {{- if $secret }}
        - name: {{ $name }}
          secret:
            secretName: {{ $secret | quote }}
            # 0440, so that the pod's fsGroup can read it.
            defaultMode: 288
        {{- end }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
