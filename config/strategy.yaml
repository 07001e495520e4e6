# A release enters each environment once it is live and healthy in the one before.
apiVersion: promoter.argoproj.io/v1alpha1
kind: PromotionStrategy
metadata:
  name: shop
spec:
  gitRepositoryRef:
    name: shop
  activeCommitStatuses:
    - key: argocd-health
  environments:
    - branch: env/dev
    - branch: env/staging
    - branch: env/prod
      # autoMerge: false # a person merges into prod
---
# Answers the key argocd-health from the Applications with this label.
apiVersion: promoter.argoproj.io/v1alpha1
kind: ArgoCDCommitStatus
metadata:
  name: shop
spec:
  promotionStrategyRef:
    name: shop
  applicationSelector:
    matchLabels:
      promotion: shop
  url:
    template: https://argocd.example.com/applications?labels=promotion%3Dshop
