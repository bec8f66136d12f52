# The chart makes no secret and no database. docs/kubernetes.md has an example.

image:
  # Required: where you have pushed the image.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

database:
  # Required: a Secret with the database's URL. All its keys are files in /run/holdfast/database, so the URL can
  # have sslrootcert=/run/holdfast/database/ca.crt.
  existingSecret: ""
  key: url

adminToken:
  # Required: a Secret with the token of the user `admin`.
  existingSecret: ""
  key: token

tls:
  # A Secret with tls.crt and tls.key. Required, unless you set allowPlainHttp.
  existingSecret: ""
  # Its key with the authorities of client certificates, such as ca.crt. Without one, only tokens work.
  caKey: ""
  # Its key with their revocation lists.
  crlKey: ""
# Serve without TLS, as behind a proxy that ends it.
allowPlainHttp: false

# More of the server's settings, as a container's `env`: [{name: HOLDFAST_POOL_SIZE, value: "32"}]
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

service:
  type: ClusterIP
  port: 8144
  annotations: {}

# How long a replica may take to open its port. It migrates the schema and loads the nodes first.
startupSeconds: 600
# Keep it 10 above the setting `shutdown_timeout`.
terminationGracePeriodSeconds: 40

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# See the sizing table in docs/performance.md. There is no limit, since a replica that is killed loses its last answers.
resources:
  requests:
    cpu: 250m
    memory: 256Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile:
    type: RuntimeDefault
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# A ServiceMonitor and the alert rules, for the Prometheus Operator.
monitoring:
  enabled: false
  # Required then: a Secret with a token that has the role `viewer`.
  existingSecret: ""
  key: token
  # The labels by which your Prometheus selects both.
  labels: {}
  interval: 30s
  # Required with TLS, since Prometheus asks each pod by its address:
  # {serverName: holdfast.example.com, ca: {secret: {name: holdfast-tls, key: ca.crt}}}
  tlsConfig: {}
