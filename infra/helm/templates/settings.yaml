apiVersion: v1
kind: ConfigMap
metadata: {{- include "haulout.metadata" . | nindent 2 }}
data:
  haulout.yaml: {{ include "haulout.settings" . | toYaml | indent 2 | trim }}
