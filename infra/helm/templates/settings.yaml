{{- $settings := deepCopy .Values.settings }}
{{- $_ := set $settings "namespace" ($settings.namespace | default .Release.Namespace) }}
{{- with $settings.host }}
{{- $_ := set . "image" (.image | default $.Values.image) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "haulout.metadata" . | nindent 2 }}
data:
  haulout.yaml: {{ toYaml $settings | printf "%s\n" | toYaml | indent 2 | trim }}
