apiVersion: apps/v1
kind: Deployment
metadata:
  name: greeter
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: greeter}
  template:
    metadata:
      labels: {app: greeter}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: greeter
          image: docker.io/library/busybox:1.36
          command: [sleep, inf]
          env:
            - {name: GREETING, value: {{ .Values.greeting | quote }}}
            {{- if .Values.extras }}
            - {name: EXTRA, value: "1"}
            {{- end }}
---
{{- $former := lookup "v1" "Secret" .Release.Namespace "greeter" }}
apiVersion: v1
kind: Secret
metadata:
  name: greeter
data:
  key: {{ if $former }}{{ $former.data.key }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}
{{- if .Values.extras }}
---
apiVersion: slipway.test/v1
kind: Greeting
metadata:
  name: extra
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: greeter:extra
rules: []
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
