# A repository on Gitea. For Forgejo, write `forgejo` in both places. First store a token with the scope write:repository:
#   kubectl create secret generic git-host --from-file=token=./token.txt
apiVersion: promoter.argoproj.io/v1alpha1
kind: ScmProvider
metadata:
  name: git-host
spec:
  secretRef:
    name: git-host
  gitea:
    domain: git.example.com
---
apiVersion: promoter.argoproj.io/v1alpha1
kind: GitRepository
metadata:
  name: shop
spec:
  scmProviderRef:
    name: git-host
  gitea:
    owner: acme
    name: shop
