apiVersion: v2
name: greenlight
description: Turns Argo CD health into commit checks and promotes changes by pull request
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [argocd, gitops, promotion]
