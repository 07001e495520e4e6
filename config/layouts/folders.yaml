# One branch, with a folder for each environment. A change to envs/dev/version.yaml is a release, and Greenlight
# copies that file onward. See docs/layouts/folders.md, and docs/git-hosts.md for the GitRepository.
apiVersion: promoter.argoproj.io/v1alpha1
kind: PromotionStrategy
metadata:
  name: web
spec:
  gitRepositoryRef:
    name: web
  activeCommitStatuses:
    - key: argocd-health
  # Inside each activePath. The other files there are the environment's own.
  promoteFiles: [version.yaml]
  environments:
    - name: dev
      branch: main
      activePath: envs/dev
      paths: [base]
      applicationSelector:
        matchLabels:
          environment: dev
    - name: staging
      branch: main
      activePath: envs/staging
      paths: [base]
      applicationSelector:
        matchLabels:
          environment: staging
    - name: prod
      branch: main
      activePath: envs/prod
      paths: [base]
      applicationSelector:
        matchLabels:
          environment: prod
---
apiVersion: promoter.argoproj.io/v1alpha1
kind: ArgoCDCommitStatus
metadata:
  name: web
spec:
  promotionStrategyRef:
    name: web
  # Selects the Applications of every environment, in any namespace.
  applicationSelector:
    matchLabels:
      project: web
