# Generated from src/api by `UPDATE_CRDS=1 cargo test --workspace --lib crds`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: argocdcommitstatuses.promoter.argoproj.io
spec:
  group: promoter.argoproj.io
  names:
    categories:
    - greenlight
    kind: ArgoCDCommitStatus
    plural: argocdcommitstatuses
    shortNames:
    - glargo
    singular: argocdcommitstatus
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.promotionStrategyRef.name
      name: Strategy
      type: string
    - jsonPath: .spec.key
      name: Key
      type: string
    - jsonPath: .status.healthy
      name: Healthy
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
          An ArgoCDCommitStatus posts the health of Argo CD Applications as one commit
          check per environment.
        properties:
          spec:
            description: >-
              Which Applications to watch, and what they must show before an environment's
              check is green.
            properties:
              applicationSelector:
                description: >-
                  Selects Applications by label, in every namespace. Each belongs to the
                  environment whose branch it tracks.
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              environments:
                description: >-
                  Settings for single environments. An environment that is not listed gets the
                  check all the same.
                items:
                  properties:
                    branch:
                      description: >-
                        The environment's name in the strategy, which is its branch unless it has a
                        name.
                      maxLength: 100
                      minLength: 1
                      type: string
                    minApplications:
                      description: >-
                        The check is pending until the environment has this many Applications. The
                        default is 1, and 0 lets an environment with none pass.
                      format: int64
                      maximum: 100000.0
                      minimum: 0.0
                      nullable: true
                      type: integer
                  required:
                  - branch
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-map-keys:
                - branch
                x-kubernetes-list-type: map
              key:
                default: argocd-health
                description: >-
                  The key to list in the strategy's activeCommitStatuses. Each check is named
                  key/environment.
                maxLength: 63
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              maxStatusAge:
                description: >-
                  An Application that Argo CD has not compared with git for this long holds the
                  check. The default is 30m. Set 0s where Argo CD does not poll.
                nullable: true
                type: string
              promotionStrategyRef:
                description: The PromotionStrategy whose environments get the check.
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
              refreshOnMerge:
                description: >-
                  Whether to ask Argo CD to refresh an environment's Applications when its commit
                  moves, so that a promotion does not wait for Argo CD's own poll. Greenlight then
                  needs the right to patch Applications.
                type: boolean
              settleTime:
                description: >-
                  How long every Application must stay healthy before the check turns green. The
                  default is 5s.
                nullable: true
                type: string
              tolerate:
                description: >-
                  Spells that do not withdraw a green check. They never help a new commit to turn
                  green. None by default.
                nullable: true
                properties:
                  degraded:
                    description: How long an Application may be Degraded, such as 10m for a job that retries.
                    nullable: true
                    type: string
                  outOfSync:
                    default: false
                    description: >-
                      Whether an Application may drift from git, and be healed by Argo CD, for any
                      length of time.
                    type: boolean
                  progressing:
                    description: >-
                      How long an Application may be Progressing, such as 5m for an autoscaler's new
                      pods. Pods that crash after starting also show as Progressing.
                    nullable: true
                    type: string
                type: object
              url:
                description: The link on each check.
                nullable: true
                properties:
                  options:
                    description: "Options for the template: missingkey=default, missingkey=invalid, missingkey=zero or missingkey=error."
                    items:
                      pattern: ^missingkey=(default|invalid|zero|error)$
                      type: string
                    type: array
                  template:
                    description: >-
                      A Go template that gives an http or https URL. It can read .Environment and
                      .ArgoCDCommitStatus.
                    type: string
                type: object
            required:
            - applicationSelector
            - promotionStrategyRef
            type: object
          status:
            description: What Greenlight sees of the selected Applications.
            nullable: true
            properties:
              applicationsSelected:
                description: >-
                  The Applications of each environment, by environment, namespace and name. At
                  most 2000; those that pass are left out first.
                items:
                  properties:
                    clusterName:
                      default: ""
                      description: The cluster that holds the Application; empty for this one.
                      type: string
                    environment:
                      description: The environment that it belongs to, or that it has left and still holds.
                      type: string
                    lastTransitionTime:
                      description: When its health last changed, as Argo CD reports it.
                      format: date-time
                      nullable: true
                      type: string
                    name:
                      description: The Application's name.
                      type: string
                    namespace:
                      description: The Application's namespace.
                      type: string
                    phase:
                      description: Its own verdict on the environment's commit, before settleTime and tolerate.
                      enum:
                      - success
                      - pending
                      - failure
                      type: string
                    proof:
                      description: The green check that it has earned. Kept only where spec.tolerate is set.
                      nullable: true
                      properties:
                        commit:
                          description: The environment's commit whose check was green.
                          type: string
                        degradedSince:
                          description: When it was first seen Degraded since it was last Healthy.
                          format: date-time
                          nullable: true
                          type: string
                        fingerprint:
                          description: >-
                            A digest of the Application's uid, sources and destination then. The proof ends
                            when they change.
                          type: string
                        progressingSince:
                          description: When it was first seen Progressing since it was last Healthy.
                          format: date-time
                          nullable: true
                          type: string
                      required:
                      - commit
                      - fingerprint
                      type: object
                    reason:
                      description: Why the phase is not success, as one word.
                      nullable: true
                      type: string
                    sha:
                      description: The commit that it is Synced to; empty while it is not.
                      type: string
                  required:
                  - environment
                  - name
                  - namespace
                  - phase
                  - sha
                  type: object
                type: array
              applicationsUnassigned:
                description: >-
                  Selected Applications that have never tracked an environment. They affect no
                  check. At most 50.
                items:
                  properties:
                    clusterName:
                      default: ""
                      description: The cluster that holds the Application; empty for this one.
                      type: string
                    name:
                      description: The Application's name.
                      type: string
                    namespace:
                      description: The Application's namespace.
                      type: string
                  required:
                  - name
                  - namespace
                  type: object
                type: array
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
              healthy:
                description: How many of the environments' Applications pass, such as 14/15.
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
              resourcesLost:
                description: >-
                  Resources that Argo CD stopped comparing when their API group moved. Each holds
                  its environment's check until it is compared again or gone. At most 500.
                items:
                  properties:
                    application:
                      description: The Application that lists the resource.
                      properties:
                        clusterName:
                          default: ""
                          description: The cluster that holds the Application; empty for this one.
                          type: string
                        name:
                          description: The Application's name.
                          type: string
                        namespace:
                          description: The Application's namespace.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    resource:
                      description: The resource, as Kind.group namespace/name.
                      type: string
                  required:
                  - application
                  - resource
                  type: object
                type: array
              resourcesNotCompared:
                description: >-
                  Other resources that Argo CD lists and does not compare, such as children with
                  a copied tracking annotation. They affect no check. At most 50.
                items:
                  properties:
                    application:
                      description: The Application that lists the resource.
                      properties:
                        clusterName:
                          default: ""
                          description: The cluster that holds the Application; empty for this one.
                          type: string
                        name:
                          description: The Application's name.
                          type: string
                        namespace:
                          description: The Application's namespace.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    resource:
                      description: The resource, as Kind.group namespace/name.
                      type: string
                  required:
                  - application
                  - resource
                  type: object
                type: array
            type: object
        required:
        - spec
        title: ArgoCDCommitStatus
        type: object
    served: true
    storage: true
    subresources:
      status: {}
