{{- /* A role needs its namespace, so the chart makes those that the worker otherwise would. Another's is left alone. */}}
{{- $own := (.Files.Get "haulout.json" | fromJson).namespaces }}
{{- $host := (.Values.settings.host).namespace | default $own.host }}
{{- range $namespace, $_ := include "haulout.rules" . | fromJson }}
{{- $found := lookup "v1" "Namespace" "" $namespace }}
{{- $owner := ($found.metadata).annotations | default dict }}
{{- $ours := and (eq (get $owner "meta.helm.sh/release-name") $.Release.Name) (eq (get $owner "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- if and (has $namespace (list $own.probes $own.commands $host)) (ne $namespace $.Release.Namespace) (or $ours (not $found)) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace | quote }}
  labels:
    {{- include "haulout.labels" $ | nindent 4 }}
    {{- if and ($.Values.settings.host).enabled (eq $namespace $host) }}
    pod-security.kubernetes.io/enforce: privileged
    {{- end }}
  annotations:
    # It may hold your Secrets, and the pods of runs in flight.
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
