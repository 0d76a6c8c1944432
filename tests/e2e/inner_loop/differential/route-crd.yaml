apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Route, plural: routes}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            default: {}
            properties:
              parentRefs:
                type: array
                items: {type: object, properties: {name: {type: string}, kind: {type: string, default: Gateway}}}
              note: {type: string, nullable: true, default: none}
              port: {x-kubernetes-int-or-string: true, default: 80}
              weights: {type: object, additionalProperties: {type: number, default: 1}}
              extra:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties: {known: {type: object, properties: {size: {type: integer, default: 1}}}}
              template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            default: {phase: Pending}
            properties: {phase: {type: string}}
