# After staging, two regions take a release side by side. The last environment waits for both.
# See docs/layouts/parallel-environments.md, and docs/git-hosts.md for the GitRepository.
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
    - branch: env/staging
    - branch: env/eu
      dependsOn: [env/staging]
    # Without dependsOn, this entry would wait for the one above it.
    - branch: env/us
      dependsOn: [env/staging]
    - branch: env/global
      dependsOn: [env/eu, env/us]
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
