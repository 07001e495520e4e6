# Two services share the branches env/dev and env/prod, each in a folder of its own, and are promoted apart.
# A hydrator pushes to env/dev-next/apps/web and so on. With sourceBranch: main in each strategy, none is needed.
# See docs/layouts/monorepo.md, and docs/git-hosts.md for the GitRepository.
apiVersion: promoter.argoproj.io/v1alpha1
kind: PromotionStrategy
metadata:
  name: web
spec:
  gitRepositoryRef:
    name: web
  activeCommitStatuses:
    - key: argocd-health
  activePath: apps/web
  environments:
    - branch: env/dev
    - branch: env/prod
---
apiVersion: promoter.argoproj.io/v1alpha1
kind: ArgoCDCommitStatus
metadata:
  name: web
spec:
  promotionStrategyRef:
    name: web
  # Only this service's Applications: any other that it selects would hold its check.
  applicationSelector:
    matchLabels:
      project: web
      service: web
---
apiVersion: promoter.argoproj.io/v1alpha1
kind: PromotionStrategy
metadata:
  name: api
spec:
  gitRepositoryRef:
    name: web
  activeCommitStatuses:
    - key: argocd-health
  activePath: apps/api
  environments:
    - branch: env/dev
    - branch: env/prod
---
apiVersion: promoter.argoproj.io/v1alpha1
kind: ArgoCDCommitStatus
metadata:
  name: api
spec:
  promotionStrategyRef:
    name: api
  # Only this service's Applications: any other that it selects would hold its check.
  applicationSelector:
    matchLabels:
      project: web
      service: api
