# Argo CD's Source Hydrator, or a CI job, pushes each release to env/dev-next, env/staging-next and env/prod-next.
# Greenlight merges each one in turn. See docs/layouts/hydrator.md, and docs/git-hosts.md for the GitRepository.
apiVersion: promoter.argoproj.io/v1alpha1
kind: PromotionStrategy
metadata:
  name: web
spec:
  gitRepositoryRef:
    name: web
  activeCommitStatuses:
    - key: argocd-health
  environments:
    - branch: env/dev
    - branch: env/staging
    - branch: env/prod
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
