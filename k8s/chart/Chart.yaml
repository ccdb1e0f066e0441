apiVersion: v2
name: nacos-prestop
description: Adds the nacos-prestop sidecar to the pods of labelled namespaces, and reports how they stop
version: 0.2.0
appVersion: 0.2.0
kubeVersion: '>=1.23.0-0'
