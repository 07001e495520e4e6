# What the real Argo CD needs in its namespace. The testbed fills in each @NAME@.
apiVersion: v1
kind: Namespace
metadata: {name: argocd}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  labels: {app.kubernetes.io/part-of: argocd}
---
apiVersion: v1
kind: Secret
metadata:
  name: argocd-secret
  labels: {app.kubernetes.io/part-of: argocd}
stringData: {server.secretkey: "@KEY@"}
---
apiVersion: v1
kind: Secret
metadata:
  name: gitea-read
  labels: {argocd.argoproj.io/secret-type: repo-creds}
stringData: {url: "@URL@", username: "@USER@", password: @PASSWORD@}
---
apiVersion: v1
kind: Secret
metadata:
  name: gitea-write
  labels: {argocd.argoproj.io/secret-type: repo-write-creds}
stringData: {url: "@URL@", username: "@USER@", password: @PASSWORD@}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec:
  sourceRepos: ["*"]
  sourceNamespaces: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
