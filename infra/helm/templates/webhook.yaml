{{- with ((include "haulout.settings" . | fromYaml).triggers).webhook }}
apiVersion: v1
kind: Service
metadata: {{- include "haulout.metadata" $ | nindent 2 }}
spec:
  selector: {{- include "haulout.selector" $ | nindent 4 }}
  ports:
    - { name: webhook, port: {{ int .port }} }
{{- end }}
