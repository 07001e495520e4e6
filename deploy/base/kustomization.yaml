# No image is published: name yours in an overlay, as docs/install.md shows.
#
# To uninstall, use `kubectl delete -k deploy/base -l app.kubernetes.io/name=greenlight`. Without the label,
# kubectl also deletes the namespace and the CRDs, and with them every PromotionStrategy.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - generated.yaml
