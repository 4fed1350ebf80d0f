apiVersion: v2
name: teardown
description: Removes a Kubernetes operator in the right order, and says what is stuck and why
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [operator, finalizers, uninstall]
