# Has Argo CD install Greenlight. Change the two example.com addresses, then `kubectl apply -f` this file.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: greenlight
  namespace: argocd
spec:
  project: default
  source:
    # Your copy of this repository. Pin a tag or a commit that matches the image.
    repoURL: https://example.com/your-team/greenlight.git
    targetRevision: main
    path: deploy/chart
    helm:
      valuesObject:
        image:
          # Where you pushed the image of deploy/Dockerfile.
          repository: example.com/your-team/greenlight
  destination:
    server: https://kubernetes.default.svc
    namespace: greenlight
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true
    managedNamespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: restricted
        pod-security.kubernetes.io/warn: restricted
