# A branch for each environment, and people open and merge every pull request. Greenlight only posts checks.
# See docs/layouts/pull-requests.md, and docs/git-hosts.md for the GitRepository.
apiVersion: promoter.argoproj.io/v1alpha1
kind: PromotionStrategy
metadata:
  name: web
spec:
  gitRepositoryRef:
    name: web
  activeCommitStatuses:
    - key: argocd-health
  pullRequest:
    # A change must be live and passing in the environment before. Or UpstreamHealthy, or Ignore.
    external: Ordered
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
