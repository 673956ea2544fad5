{{- $fromRbac := "Pass the file that `pullcord rbac --values` prints." }}
{{- $secret := required "Set existingSecret to the name of the Secret that holds the App's key and the alert token." .Values.existingSecret }}
{{- if and (gt (int .Values.replicas) 1) (not .Values.lease) }}
{{- fail "Several replicas need a Lease. Make the values with `pullcord rbac --values --lease`." }}
{{- end }}
{{- $image := required "Set image.repository to an image built from the Dockerfile." .Values.image.repository }}
{{- if hasPrefix "ghcr.io/pullcord/" (lower $image) }}
{{- fail "ghcr.io/pullcord belongs to an unrelated owner, and the image is given the App's key. Set image.repository to your own." }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "pullcord.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "pullcord.name" . }}
  # One replica that cannot start must not keep the other from starting.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "pullcord.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "pullcord.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "pullcord.name" . }}
      # A Service called pullcord would otherwise set PULLCORD_* variables.
      enableServiceLinks: false
      securityContext: {{ toJson .Values.podSecurityContext }}
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "pullcord.selector" . | nindent 20 }}
      containers:
        - name: pullcord
          image: {{ printf "%s:%s" $image (toString (default .Chart.AppVersion .Values.image.tag)) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [node, /app/dist/entry/cli.js]
          args:
            - run
            - --host=0.0.0.0
            - --port=9480
            - --environment={{ required (print "There is no environment. " $fromRbac) .Values.environment }}
            {{- if .Values.lease }}
            - --lease
            {{- end }}
            {{- range .Values.only }}
            - --only={{ . }}
            {{- end }}
          envFrom:
            - secretRef: { name: {{ $secret | quote }} }
          env:
            - name: PULLCORD_REPOSITORY
              value: {{ required "Set repository to the operations repository's address." .Values.repository | quote }}
            - name: PULLCORD_STATE
              value: /var/lib/pullcord
            - name: PULLCORD_CONTEXT
              value: {{ .Values.context | quote }}
            # Named, so that a missing key stops the pod. Each replica would otherwise make up its own token.
            - name: PULLCORD_ALERT_TOKEN
              valueFrom:
                secretKeyRef: { name: {{ $secret | quote }}, key: PULLCORD_ALERT_TOKEN }
            # Not generated, since Argo CD and `helm template` would make another at each render.
            - name: PULLCORD_JOURNAL_KEY
              valueFrom:
                secretKeyRef:
                  name: {{ $secret | quote }}
                  key: {{ default "PULLCORD_PRIVATE_KEY" .Values.journalKeyFrom | quote }}
                  optional: true
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - { name: http, containerPort: 9480 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          # Both are patient, since a first clone or a storm can keep the process busy for a while.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 10
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 20
            failureThreshold: 3
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: state, mountPath: /var/lib/pullcord }
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      {{- $volumes := .Values.volumes }}
      {{- if not .Values.persistence.enabled }}
      {{- $volumes = append $volumes (dict "name" "state" "emptyDir" dict) }}
      {{- end }}
      volumes: {{ toJson $volumes }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - metadata: { name: state }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.persistence.size | quote }} }
  {{- end }}
