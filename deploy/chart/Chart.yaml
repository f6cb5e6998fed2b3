apiVersion: v2
name: everlearn
description: A server for dialog systems that keeps learning while it serves
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
