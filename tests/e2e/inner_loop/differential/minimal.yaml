# Valid objects that bring out defaults. Any other kind is tried with its scaffolded sample.
# The first of each kind also mends the fixture of that kind. NNN becomes the number of the case.
- {apiVersion: v1, kind: Pod, spec: &pod {containers: [{name: app, image: app}]}}
- {apiVersion: v1, kind: Pod, metadata: {generateName: drawn-}, spec: *pod}
- apiVersion: v1
  kind: Pod
  spec:
    hostNetwork: true
    serviceAccountName: default
    schedulingGates: [{name: wait}]
    tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]
    initContainers: [{name: init, image: "app@sha256:0000000000000000000000000000000000000000000000000000000000000000", restartPolicy: Always}]
    containers:
    - name: app
      image: localhost:5000/app
      ports: [{containerPort: 80}]
      env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]
      resources: {limits: {cpu: 0.0001, memory: 0.5Gi}}
      readinessProbe: {httpGet: {port: 80}}
      livenessProbe: {grpc: {port: 80}}
      lifecycle: {preStop: {httpGet: {port: 80}}}
    volumes:
    - {name: a}
    - {name: b, configMap: {name: b}}
    - {name: c, ephemeral: {volumeClaimTemplate: {spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1.5Gi}}}}}}
    - {name: d, projected: {sources: [{serviceAccountToken: {path: token}}]}}
    - {name: e, hostPath: {path: /tmp}}
- apiVersion: v1
  kind: Pod
  metadata: {labels: {app: a}, annotations: {container.apparmor.security.beta.kubernetes.io/app: runtime/default}}
  spec:
    automountServiceAccountToken: false
    resources: {limits: {cpu: 2, memory: 1Gi}}
    containers: [{name: app, image: "app:1", resources: {requests: {cpu: 100m}}}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}]
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}, mismatchLabelKeys: [app]}]}}
- {apiVersion: v1, kind: Pod, spec: {resources: {requests: {cpu: 3}}, containers: [{name: app, image: app, resources: {limits: {cpu: 1, memory: 1Gi}}}]}}
- {apiVersion: v1, kind: Pod, spec: {serviceAccount: builder, containers: [{name: app, image: app}]}}
- {apiVersion: v1, kind: Pod, spec: {serviceAccountName: quiet, priorityClassName: urgent, containers: [{name: app, image: app}]}}
- {apiVersion: v1, kind: Pod, spec: {priorityClassName: system-node-critical, containers: [{name: app, image: app}]}}
- {apiVersion: v1, kind: Pod, spec: {runtimeClassName: sandbox, nodeSelector: {a: b}, containers: [{name: app, image: app}]}}
- {apiVersion: v1, kind: ReplicationController, spec: {template: &template {metadata: {labels: {app: a}}, spec: *pod}}}
- {apiVersion: apps/v1, kind: Deployment, spec: &workload {selector: &selector {matchLabels: {app: a}}, template: *template}}
- {apiVersion: apps/v1, kind: Deployment, spec: {selector: *selector, template: *template, replicas: 0, strategy: {type: Recreate}}}
- {apiVersion: apps/v1, kind: StatefulSet, spec: *workload}
- {apiVersion: apps/v1, kind: StatefulSet, spec: {selector: *selector, template: *template, updateStrategy: {type: RollingUpdate}, volumeClaimTemplates: [{metadata: {name: data}, spec: *claim}]}}
- {apiVersion: batch/v1, kind: Job, spec: &job {template: &once {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}
- {apiVersion: batch/v1, kind: Job, metadata: {generateName: drawn-}, spec: *job}
- {apiVersion: batch/v1, kind: Job, spec: {completionMode: Indexed, completions: 3, backoffLimitPerIndex: 1, template: *once, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}}
- {apiVersion: batch/v1, kind: Job, spec: {manualSelector: true, parallelism: 2, selector: *selector, template: {metadata: {labels: {app: a}}, spec: {restartPolicy: OnFailure, containers: [{name: app, image: app}]}}}}
- {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
- {apiVersion: v1, kind: Service, spec: {clusterIP: None}}
- {apiVersion: v1, kind: Service, spec: {clusterIP: None, selector: {app: a}, ipFamilyPolicy: PreferDualStack}}
- {apiVersion: v1, kind: Service, spec: {type: NodePort, sessionAffinity: ClientIP, ports: [{port: 80, targetPort: http}]}}
- {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}}
- {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}}
- {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: example.com}}
- {apiVersion: v1, kind: Service, spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}}
- {apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 192.0.2.2}, {ip: 192.0.2.1}], ports: [{port: 80}]}]}
- {apiVersion: v1, kind: ConfigMap, data: {a: b}, binaryData: {c: YQ==}}
- {apiVersion: v1, kind: Secret, data: {a: YQ==, b: Yg==}, stringData: {a: text}}
- {apiVersion: v1, kind: ServiceAccount, secrets: [{name: a, namespace: other}]}
- {apiVersion: v1, kind: Namespace}
- {apiVersion: v1, kind: Namespace, metadata: {generateName: drawn-}}
- {apiVersion: v1, kind: Node, spec: {podCIDR: 192.0.2.0/24}, status: {capacity: {cpu: 2}}}
- {apiVersion: events.k8s.io/v1, kind: Event, eventTime: "2025-01-31T12:00:00.000000+01:00", type: Normal, action: a, reason: a, reportingController: a, reportingInstance: a}
- {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}}
- {apiVersion: v1, kind: ResourceQuota, spec: {hard: {count/widgets.example.org: 1000}}}
- {apiVersion: v1, kind: PersistentVolumeClaim, spec: *claim}
- {apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: "", dataSource: {kind: PersistentVolumeClaim, name: a}, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1G}}}}
- {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: &scaler {maxReplicas: 3, scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: a}}}
- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: *scaler}
- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 3, scaleTargetRef: *target, behavior: {scaleUp: {selectPolicy: Min}}}}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a, parameters: {kind: A, name: a}}}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {egress: [{ports: [{port: 53}]}]}}
- {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: "2001:db8::NNN"}, spec: {parentRef: {resource: services, name: a}}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: a}, subjects: [{kind: ServiceAccount, name: a}, {kind: User, name: a}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: a}, subjects: [{kind: Group, name: a}]}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a, overhead: {podFixed: {cpu: 0.1}}}
- {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, storageClassName: a, capacity: 1024Mi}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: &devices {devices: {requests: [{name: a, exactly: {deviceClassName: a}}, {name: b, firstAvailable: [{name: a, deviceClassName: a}]}]}}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, spec: {spec: *devices}}
- {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}}
- {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.nNNN.example.net}, spec: {group: nNNN.example.net, version: v1, groupPriorityMinimum: 1, versionPriority: 1}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: things.nNNN.example.net}
  spec:
    group: nNNN.example.net
    scope: Cluster
    names: {kind: Thing, plural: things}
    versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {a: {type: array, items: {type: number, maximum: 1.0}}, b: {type: object, additionalProperties: {type: string}, default: {}}}}}
# Custom resources.
- {apiVersion: example.com/v1, kind: Route, spec: {parentRefs: [{name: g}]}}
- apiVersion: example.com/v1
  kind: Route
  metadata: {labels: {}, creationTimestamp: null}
  spec:
    note: null
    port: http
    weights: {a: null, b: 2.0}
    extra: {any: {thing: null}, known: {}}
    template: {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {}}, spec: {tty: false}}
  status: {phase: Ready}
- {apiVersion: cert-manager.io/v1, kind: Certificate, spec: {secretName: a, dnsNames: [example.com], isCA: false, issuerRef: {name: a}, privateKey: {size: 2048}}}
- {apiVersion: cert-manager.io/v1, kind: Issuer, spec: {acme: {server: "https://example.com", privateKeySecretRef: {name: a}, solvers: [{http01: {gatewayHTTPRoute: {parentRefs: [{name: g}]}}}]}}}
