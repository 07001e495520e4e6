# One Application for each environment. Argo CD's Source Hydrator renders a folder of main and proposes the result on
# env/NAME-next. Greenlight merges it into env/NAME, which the Application deploys.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-dev
  namespace: argocd
  labels:
    promotion: shop
spec:
  project: default
  sourceHydrator:
    drySource:
      repoURL: https://git.example.com/acme/shop.git
      targetRevision: main
      path: dev
    hydrateTo:
      targetBranch: env/dev-next
    syncSource:
      targetBranch: env/dev
      path: app
  destination:
    server: https://kubernetes.default.svc
    namespace: shop-dev
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-staging
  namespace: argocd
  labels:
    promotion: shop
spec:
  project: default
  sourceHydrator:
    drySource:
      repoURL: https://git.example.com/acme/shop.git
      targetRevision: main
      path: staging
    hydrateTo:
      targetBranch: env/staging-next
    syncSource:
      targetBranch: env/staging
      path: app
  destination:
    server: https://kubernetes.default.svc
    namespace: shop-staging
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-prod
  namespace: argocd
  labels:
    promotion: shop
spec:
  project: default
  sourceHydrator:
    drySource:
      repoURL: https://git.example.com/acme/shop.git
      targetRevision: main
      path: prod
    hydrateTo:
      targetBranch: env/prod-next
    syncSource:
      targetBranch: env/prod
      path: app
  destination:
    server: https://kubernetes.default.svc
    namespace: shop-prod
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
