apiVersion: v2
name: haulout
description: Workers that take Kubernetes nodes out of service, work on them, prove them and return them
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.29.0-0'
