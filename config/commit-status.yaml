# Your own tool's verdict on a commit, which Greenlight posts as a check. It gates a promotion once the strategy
# lists `key: smoke-tests` under proposedCommitStatuses.
apiVersion: promoter.argoproj.io/v1alpha1
kind: CommitStatus
metadata:
  name: shop-prod-smoke-tests
  labels:
    promoter.argoproj.io/commit-status: smoke-tests
spec:
  gitRepositoryRef:
    name: shop
  # The environment's proposed.hydrated.sha, from the strategy's status.
  sha: 0123456789abcdef0123456789abcdef01234567
  name: smoke-tests
  phase: success
  description: All 42 smoke tests passed
  url: https://ci.example.com/runs/1234
