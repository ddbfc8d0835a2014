apiVersion: v2
name: tracesieve
description: Collectors, scoring workers and the web app, on a ClickHouse server that you provide.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"  # a worker reads its index from the pod-index label
