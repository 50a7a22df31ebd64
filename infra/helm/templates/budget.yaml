apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "haulout.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # Or workers that cannot reach Temporal would block everyone's drains.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "haulout.selector" . | nindent 6 }}
