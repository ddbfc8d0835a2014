# Built from deploy/Dockerfile, and pushed where the cluster can pull it.
image: ""
imagePullSecrets: []

# A Secret whose keys all become environment variables. It must hold TRACESIEVE_PSEUDONYM_KEY and
# TRACESIEVE_ADMIN_TOKEN. Add TRACESIEVE_STORAGE_PASSWORD, TRACESIEVE_INGEST_TOKEN and a judge's API key as needed.
secret: tracesieve

# A kubernetes.io/tls Secret. With it, both ports of every pod use TLS.
tlsSecret: ""

# tracesieve.yaml. An upgrade restarts the pods only if it changes a section that a process cannot reload.
config:
  storage:
    url: ""

# Each role also takes nodeSelector, tolerations and affinity. A pod uses as many cores as its memory limit allows:
# two with 2Gi, and one more for each further 512Mi.
collector:
  replicas: 2
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 2Gi}
worker:
  replicas: 1
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 2Gi}
web:
  replicas: 1
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 2Gi}
