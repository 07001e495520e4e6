# A repository on GitHub. First store the App's private key:
#   kubectl create secret generic git-host --from-file=githubAppPrivateKey=./app.private-key.pem
# For a token, store it under the key `token` and write `github: {}` in the provider.
apiVersion: promoter.argoproj.io/v1alpha1
kind: ScmProvider
metadata:
  name: git-host
spec:
  secretRef:
    name: git-host
  github:
    appID: 123456
    # domain: github.example.com # for Enterprise Server
---
apiVersion: promoter.argoproj.io/v1alpha1
kind: GitRepository
metadata:
  name: shop
spec:
  scmProviderRef:
    name: git-host
  github:
    owner: acme
    name: shop
