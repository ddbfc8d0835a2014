{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) }}
{{- range $role := list "collector" "worker" "web" }}
{{- $values := index $.Values $role }}
{{- $labels := include "tracesieve.labels" (list $.Release.Name $role) }}
---
apiVersion: apps/v1
kind: {{ eq $role "worker" | ternary "StatefulSet" "Deployment" }}
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  {{- if eq $role "worker" }}
  serviceName: {{ $.Release.Name }}-worker
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels:
      {{- $labels | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $labels | nindent 8 }}
      annotations:
        {{- /* A running process reloads the omitted sections, so only a change to the others restarts the pods. */}}
        {{- $restartConfig := omit $.Values.config "tools" "scorers" "default_scorers" "judging" "sampling" "alerts" "review" }}
        checksum/config: {{ toYaml $restartConfig | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      {{- range $key, $value := pick $values "nodeSelector" "tolerations" "affinity" }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tracesieve
          image: {{ required "set image to one built from deploy/Dockerfile" $.Values.image | quote }}
          args: [serve, --role, {{ $role }}]
          envFrom:
            - secretRef: {name: {{ $.Values.secret | quote }}}
          env:
            {{- /* Listed explicitly so that a pod cannot start without them and generate an ephemeral key. */}}
            {{- range list "TRACESIEVE_PSEUDONYM_KEY" "TRACESIEVE_ADMIN_TOKEN" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ $.Values.secret | quote }}, key: {{ . }}}
            {{- end }}
            {{- if eq $role "worker" }}
            - name: TRACESIEVE_WORKERS
              value: {{ $values.replicas | quote }}
            - name: TRACESIEVE_WORKER
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
            {{- end }}
          ports:
            - {name: http, containerPort: 4318}
            - {name: grpc, containerPort: 4317}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 10
          resources: {{ toJson $values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tracesieve}
            - {name: scratch, mountPath: /tmp}
            {{- if $.Values.tlsSecret }}
            - {name: tls, mountPath: /tls}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $.Release.Name }}-config}}
        - {name: scratch, emptyDir: {}}
        {{- with $.Values.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
{{- end }}
