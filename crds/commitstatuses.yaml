# Generated from src/api by `UPDATE_CRDS=1 cargo test --workspace --lib crds`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: commitstatuses.promoter.argoproj.io
spec:
  group: promoter.argoproj.io
  names:
    categories:
    - greenlight
    kind: CommitStatus
    plural: commitstatuses
    shortNames:
    - cstatus
    singular: commitstatus
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.promoter\.argoproj\.io/commit-status
      name: Key
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.sha
      name: Sha
      type: string
    - jsonPath: .spec.name
      name: Check
      priority: 1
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
        description: |-
          A CommitStatus is your own tool's verdict on one commit, which Greenlight posts to the git host as a check. It gates a promotion if its label promoter.argoproj.io/commit-status holds a key that a PromotionStrategy lists.

          Where several strategies or environments share the commit and the key, the labels promoter.argoproj.io/promotion-strategy and promoter.argoproj.io/environment must say which one is meant.
        properties:
          spec:
            description: The check to post, and the commit that it is about.
            properties:
              description:
                default: ""
                description: >-
                  One line that the git host shows beside the check. Longer text is cut to 140
                  characters.
                type: string
              gitRepositoryRef:
                description: The GitRepository that has the commit, in this namespace.
                properties:
                  name:
                    description: The name of the object.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              name:
                description: >-
                  The name of the check on the git host, which is what branch protection rules
                  require.
                minLength: 1
                type: string
              phase:
                default: pending
                description: The verdict. Only success lets a promotion through. The default is pending.
                enum:
                - success
                - pending
                - failure
                type: string
              sha:
                description: "The commit's whole SHA, of 40 or 64 digits. For a gate, take it from the strategy's status: an environment's proposed.hydrated.sha for a proposed key, and its active.hydrated.sha for an active key."
                maxLength: 80
                pattern: ^\s*([a-fA-F0-9]{40}|[a-fA-F0-9]{64})\s*$
                type: string
              url:
                description: An http or https page with the details. The check links to it.
                nullable: true
                pattern: ^\s*([hH][tT][tT][pP][sS]?://.*)?\s*$
                type: string
            required:
            - gitRepositoryRef
            - name
            - sha
            type: object
          status:
            description: What Greenlight last posted to the git host.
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
              id:
                description: The git host's own number for the check.
                type: string
              instanceID:
                description: The instanceID of the install that wrote this status, if it has one.
                nullable: true
                type: string
              observedGeneration:
                description: The metadata.generation that this status speaks of.
                format: int64
                nullable: true
                type: integer
              phase:
                description: "The phase that was posted: pending, success or failure."
                type: string
              sha:
                description: The commit that the check was posted on.
                type: string
            type: object
        required:
        - spec
        title: CommitStatus
        type: object
    served: true
    storage: true
    subresources:
      status: {}
