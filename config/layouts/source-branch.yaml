# People commit to main, and each Application tracks its environment's branch. Greenlight carries each commit along.
# See docs/layouts/source-branch.md, and docs/git-hosts.md for the GitRepository.
apiVersion: promoter.argoproj.io/v1alpha1
kind: PromotionStrategy
metadata:
  name: web
spec:
  gitRepositoryRef:
    name: web
  activeCommitStatuses:
    - key: argocd-health
  sourceBranch: main
  environments:
    # paths is optional. It lists all that the environment's Applications read, so other commits pass it by.
    - branch: env/dev
      paths: [base, overlays/dev]
    - branch: env/staging
      paths: [base, overlays/staging]
    - branch: env/prod
      paths: [base, overlays/prod]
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
