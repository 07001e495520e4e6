# Generated from src/api by `UPDATE_CRDS=1 cargo test --workspace --lib crds`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllerconfigurations.promoter.argoproj.io
spec:
  group: promoter.argoproj.io
  names:
    categories:
    - greenlight
    kind: ControllerConfiguration
    plural: controllerconfigurations
    singular: controllerconfiguration
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.instanceID
      name: Instance
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Optional settings, read from the object promoter-controller-configuration in
          Greenlight's namespace.
        properties:
          spec:
            description: >-
              The settings. Each is optional, and status.ignored names those that are set and
              have no effect.
            properties:
              argocdCommitStatus:
                description: Where Applications are read.
                nullable: true
                properties:
                  watchLocalApplications:
                    description: Whether the Applications of Greenlight's own cluster count. The default is true.
                    nullable: true
                    type: boolean
                  workQueue:
                    description: >-
                      Greenlight has no work queues to tune. This is accepted so that existing
                      manifests apply.
                    nullable: true
                    properties:
                      maxConcurrentReconciles:
                        description: Has no effect.
                        format: int64
                        nullable: true
                        type: integer
                      rateLimiter:
                        description: Has no effect.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requeueDuration:
                        description: >-
                          Under changeTransferPolicy, how often each repository is polled, such as 1m. It
                          has no effect elsewhere.
                        nullable: true
                        type: string
                    type: object
                type: object
              changeTransferPolicy:
                description: "Its workQueue.requeueDuration is how often each repository is polled: by default 30s, and 2m once webhooks arrive."
                nullable: true
                properties:
                  workQueue:
                    description: >-
                      Greenlight has no work queues to tune. This is accepted so that existing
                      manifests apply.
                    nullable: true
                    properties:
                      maxConcurrentReconciles:
                        description: Has no effect.
                        format: int64
                        nullable: true
                        type: integer
                      rateLimiter:
                        description: Has no effect.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requeueDuration:
                        description: >-
                          Under changeTransferPolicy, how often each repository is polled, such as 1m. It
                          has no effect elsewhere.
                        nullable: true
                        type: string
                    type: object
                type: object
              commitStatus:
                description: Has no effect.
                nullable: true
                properties:
                  workQueue:
                    description: >-
                      Greenlight has no work queues to tune. This is accepted so that existing
                      manifests apply.
                    nullable: true
                    properties:
                      maxConcurrentReconciles:
                        description: Has no effect.
                        format: int64
                        nullable: true
                        type: integer
                      rateLimiter:
                        description: Has no effect.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requeueDuration:
                        description: >-
                          Under changeTransferPolicy, how often each repository is polled, such as 1m. It
                          has no effect elsewhere.
                        nullable: true
                        type: string
                    type: object
                type: object
              gitCommitStatus:
                description: Has no effect.
                nullable: true
                properties:
                  workQueue:
                    description: >-
                      Greenlight has no work queues to tune. This is accepted so that existing
                      manifests apply.
                    nullable: true
                    properties:
                      maxConcurrentReconciles:
                        description: Has no effect.
                        format: int64
                        nullable: true
                        type: integer
                      rateLimiter:
                        description: Has no effect.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requeueDuration:
                        description: >-
                          Under changeTransferPolicy, how often each repository is polled, such as 1m. It
                          has no effect elsewhere.
                        nullable: true
                        type: string
                    type: object
                type: object
              instanceID:
                description: >-
                  This install serves only objects and Secrets whose label
                  promoter.argoproj.io/instance-id has this value. Without it, it serves only those without the label. A
                  change restarts every replica.
                maxLength: 63
                minLength: 1
                nullable: true
                pattern: ^[a-zA-Z0-9]([a-zA-Z0-9._-]*[a-zA-Z0-9])?$
                type: string
              promotionStrategy:
                description: Has no effect.
                nullable: true
                properties:
                  workQueue:
                    description: >-
                      Greenlight has no work queues to tune. This is accepted so that existing
                      manifests apply.
                    nullable: true
                    properties:
                      maxConcurrentReconciles:
                        description: Has no effect.
                        format: int64
                        nullable: true
                        type: integer
                      rateLimiter:
                        description: Has no effect.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requeueDuration:
                        description: >-
                          Under changeTransferPolicy, how often each repository is polled, such as 1m. It
                          has no effect elsewhere.
                        nullable: true
                        type: string
                    type: object
                type: object
              pullRequest:
                description: The text of pull requests.
                nullable: true
                properties:
                  template:
                    description: Go templates that can read .ChangeTransferPolicy and .PromotionStrategy.
                    nullable: true
                    properties:
                      description:
                        description: The body. Greenlight adds what the pull request waits for.
                        nullable: true
                        type: string
                      title:
                        description: The title, which is also the subject of the merge commit.
                        nullable: true
                        type: string
                    type: object
                  workQueue:
                    description: >-
                      Greenlight has no work queues to tune. This is accepted so that existing
                      manifests apply.
                    nullable: true
                    properties:
                      maxConcurrentReconciles:
                        description: Has no effect.
                        format: int64
                        nullable: true
                        type: integer
                      rateLimiter:
                        description: Has no effect.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requeueDuration:
                        description: >-
                          Under changeTransferPolicy, how often each repository is polled, such as 1m. It
                          has no effect elsewhere.
                        nullable: true
                        type: string
                    type: object
                type: object
              scheduledCommitStatus:
                description: Has no effect.
                nullable: true
                properties:
                  workQueue:
                    description: >-
                      Greenlight has no work queues to tune. This is accepted so that existing
                      manifests apply.
                    nullable: true
                    properties:
                      maxConcurrentReconciles:
                        description: Has no effect.
                        format: int64
                        nullable: true
                        type: integer
                      rateLimiter:
                        description: Has no effect.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requeueDuration:
                        description: >-
                          Under changeTransferPolicy, how often each repository is polled, such as 1m. It
                          has no effect elsewhere.
                        nullable: true
                        type: string
                    type: object
                type: object
              timedCommitStatus:
                description: Has no effect.
                nullable: true
                properties:
                  workQueue:
                    description: >-
                      Greenlight has no work queues to tune. This is accepted so that existing
                      manifests apply.
                    nullable: true
                    properties:
                      maxConcurrentReconciles:
                        description: Has no effect.
                        format: int64
                        nullable: true
                        type: integer
                      rateLimiter:
                        description: Has no effect.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requeueDuration:
                        description: >-
                          Under changeTransferPolicy, how often each repository is polled, such as 1m. It
                          has no effect elsewhere.
                        nullable: true
                        type: string
                    type: object
                type: object
              webRequestCommitStatus:
                description: Has no effect.
                nullable: true
                properties:
                  workQueue:
                    description: >-
                      Greenlight has no work queues to tune. This is accepted so that existing
                      manifests apply.
                    nullable: true
                    properties:
                      maxConcurrentReconciles:
                        description: Has no effect.
                        format: int64
                        nullable: true
                        type: integer
                      rateLimiter:
                        description: Has no effect.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requeueDuration:
                        description: >-
                          Under changeTransferPolicy, how often each repository is polled, such as 1m. It
                          has no effect elsewhere.
                        nullable: true
                        type: string
                    type: object
                type: object
            type: object
          status:
            description: Which settings are in force.
            nullable: true
            properties:
              conditions:
                description: >-
                  The Ready condition says whether Greenlight can use this object. If not, its
                  message names the cause and the fix.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              ignored:
                description: The settings that are set and have no effect in Greenlight. They can be removed.
                items:
                  type: string
                type: array
              instanceID:
                description: The instanceID of the install that wrote this status, if it has one.
                nullable: true
                type: string
              observedGeneration:
                description: The metadata.generation that this status speaks of.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: ControllerConfiguration
        type: object
    served: true
    storage: true
    subresources:
      status: {}
