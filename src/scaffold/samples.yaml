# A small valid object of each built-in kind, for the tests in scaffolded handlers.
# An entry also serves the kind's other versions, unless they have their own. Without `metadata`,
# the object is named `sample`. The private keys behind the certificates were thrown away.
- {apiVersion: v1, kind: Pod, spec: &pod {containers: &containers [{name: app, image: "registry.example.com/app:1.0"}]}}
- {apiVersion: v1, kind: PodTemplate, template: &template {metadata: {labels: {app: sample}}, spec: *pod}}
- {apiVersion: v1, kind: ReplicationController, spec: {selector: {app: sample}, template: *template}}
- {apiVersion: apps/v1, kind: Deployment, spec: &workload {selector: &selector {matchLabels: {app: sample}}, template: *template}}
- {apiVersion: apps/v1, kind: ReplicaSet, spec: *workload}
- {apiVersion: apps/v1, kind: DaemonSet, spec: *workload}
- {apiVersion: apps/v1, kind: StatefulSet, spec: *workload}
- {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {spec: {template: *template}}}
- {apiVersion: batch/v1, kind: Job, spec: &job {template: {metadata: {labels: {app: sample}}, spec: {restartPolicy: Never, containers: *containers}}}}
- {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}
- {apiVersion: v1, kind: Service, spec: {selector: {app: sample}, ports: [{port: 80}]}}
- {apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [192.0.2.1]}]}
- {apiVersion: v1, kind: ConfigMap}
- {apiVersion: v1, kind: Secret}
- {apiVersion: v1, kind: ServiceAccount}
- {apiVersion: v1, kind: Namespace}
- {apiVersion: v1, kind: Node}
- {apiVersion: v1, kind: Binding, target: {kind: Node, name: sample}}
- {apiVersion: v1, kind: Event, involvedObject: {kind: Pod, name: sample, namespace: default}}
- {apiVersion: events.k8s.io/v1, kind: Event, eventTime: "2025-01-31T12:00:00.000000Z", type: Normal, action: Start, reason: Started, reportingController: example.com/sample, reportingInstance: sample}
- {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: "2"}}]}}
- {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: "10"}}}
- {apiVersion: v1, kind: PersistentVolume, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}
- {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
- {apiVersion: autoscaling/v1, kind: Scale, spec: {replicas: 2}}
- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sample}}}
- {apiVersion: policy/v1, kind: Eviction}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: *selector}}
- {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: sample, port: {number: 80}}}}}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/sample}}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: *selector}}
- {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 192.0.2.1}, spec: {parentRef: {resource: services, name: sample}}}
- {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: [192.0.2.0/24]}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: &rules [{apiGroups: [""], resources: [pods], verbs: [get]}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: *rules}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: &role {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: &subjects [{kind: ServiceAccount, name: sample, namespace: default}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: *role, subjects: *subjects}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1000}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: runc}
- {apiVersion: coordination.k8s.io/v1, kind: Lease}
- {apiVersion: coordination.k8s.io/v1beta1, kind: LeaseCandidate, spec: {leaseName: sample, binaryVersion: 1.34.0, emulationVersion: 1.34.0, strategy: OldestEmulationVersion}}
- {apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, spec: {signerName: example.com/sample, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHUk1FVUNBUUF3RWpFUU1BNEdBMVVFQXd3SFpYaGhiWEJzWlRBcU1BVUdBeXRsY0FNaEFPbncvRXhuWTBIMAowZFZJRGlaZW9Eajh6YWZTNC9zakNnZ3NUSnVwWlNaSW9BQXdCUVlESzJWd0EwRUF2cDBGbzMzem03di9lNFAwCjJNZTcxbHZyUCthdDNTZURLTURrWFk3U0RMdFZqK01tWmRmMWNtMEV1TE1CcFlNZzliNXgwazE1VGV1MDhBZUsKYXVRdEJBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}}
- apiVersion: certificates.k8s.io/v1
  kind: ClusterTrustBundle
  spec:
    trustBundle: |
      -----BEGIN CERTIFICATE-----
      MIIBFzCByqADAgECAhQe3EYp65FcwTpBZm75BoJ9OVLimDAFBgMrZXAwETEPMA0G
      A1UEAwwGc2FtcGxlMCAXDTI3MDEwMjE2MjM0NFoYDzIxMjYxMjA5MTYyMzQ0WjAR
      MQ8wDQYDVQQDDAZzYW1wbGUwKjAFBgMrZXADIQAqKfPi24mf8WsngaRf5vmyJbqN
      QmkC/CDjg+PrpAJKyqMyMDAwDwYDVR0TAQH/BAUwAwEB/zAdBgNVHQ4EFgQUazb4
      U6i9lZ256thTgu2jdHP9NzwwBQYDK2VwA0EALmMvNDWa3aQRyeYylFIdQg+rQv+X
      q6jIGtCvog5blBDw2lRGwnoHlLnrWS64DjkcaTlIDEWJ3/9P/b3fUR1zAw==
      -----END CERTIFICATE-----
- apiVersion: certificates.k8s.io/v1alpha1
  kind: PodCertificateRequest
  spec:
    signerName: example.com/sample
    podName: sample
    podUID: 00000000-0000-0000-0000-000000000001
    serviceAccountName: default
    serviceAccountUID: 00000000-0000-0000-0000-000000000002
    nodeName: sample
    nodeUID: 00000000-0000-0000-0000-000000000003
    pkixPublicKey: MCowBQYDK2VwAyEAKinz4tuJn/FrJ4GkX+b5siW6jUJpAvwg44Pj66QCSso=
    proofOfPossession: ZxwFgqMS0fy46r8q+SIwx/eiuOy9zAANc3beJoFHIMI3yQnAmuEur7XICTUz1jJOGtl4jKe+h5W1t+ls4KI7Aw==
- apiVersion: certificates.k8s.io/v1
  kind: PodCertificateRequest
  spec:
    signerName: example.com/sample
    podName: sample
    podUID: 00000000-0000-0000-0000-000000000001
    serviceAccountName: default
    serviceAccountUID: 00000000-0000-0000-0000-000000000002
    nodeName: sample
    nodeUID: 00000000-0000-0000-0000-000000000003
    stubPKCS10Request: MIGRMEUCAQAwEjEQMA4GA1UEAwwHZXhhbXBsZTAqMAUGAytlcAMhAOnw/ExnY0H00dVIDiZeoDj8zafS4/sjCggsTJupZSZIoAAwBQYDK2VwA0EAvp0Fo33zm7v/e4P02Me71lvrP+at3SeDKMDkXY7SDLtVj+MmZdf1cm0EuLMBpYMg9b5x0k15Teu08AeKauQtBA==
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/sample}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {}}
- {apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [{name: example.com, nodeID: sample}]}}
- {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, storageClassName: sample, capacity: 1Gi}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: example.com, nodeName: sample, source: {persistentVolumeName: sample}}}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: example.com, parameters: {iops: "500"}}
- {apiVersion: storagemigration.k8s.io/v1, kind: StorageVersionMigration, spec: {resource: {group: apps, resource: deployments}}}
- {apiVersion: storagemigration.k8s.io/v1alpha1, kind: StorageVersionMigration, spec: {resource: {version: v1, resource: secrets}}}
- {apiVersion: internal.apiserver.k8s.io/v1alpha1, kind: StorageVersion, metadata: {name: example.com.widgets}, spec: {}, status: {}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, spec: {}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: &devices {devices: {requests: [{name: gpu, exactly: {deviceClassName: sample}}]}}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, spec: {spec: *devices}}
- {apiVersion: resource.k8s.io/v1beta1, kind: ResourceClaim, spec: &beta {devices: {requests: [{name: gpu, deviceClassName: sample}]}}}
- {apiVersion: resource.k8s.io/v1beta1, kind: ResourceClaimTemplate, spec: {spec: *beta}}
- {apiVersion: resource.k8s.io/v1alpha3, kind: ResourceClaim, spec: *beta}
- {apiVersion: resource.k8s.io/v1alpha3, kind: ResourceClaimTemplate, spec: {spec: *beta}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceSlice, spec: {driver: example.com, allNodes: true, pool: {name: sample, generation: 1, resourceSliceCount: 1}}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceTaintRule, spec: {deviceSelector: {driver: example.com}, taint: {key: example.com/broken, effect: NoSchedule}}}
- {apiVersion: resource.k8s.io/v1alpha3, kind: ResourcePoolStatusRequest, spec: {driver: example.com}}
- {apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, spec: {schedulingPolicy: &gang {gang: {minCount: 2}}}}
- {apiVersion: scheduling.k8s.io/v1beta1, kind: Workload, spec: {podGroupTemplates: [{name: workers, schedulingPolicy: *gang}]}}
- {apiVersion: scheduling.k8s.io/v1alpha1, kind: Workload, spec: {podGroups: [{name: workers, policy: *gang}]}}
- {apiVersion: scheduling.k8s.io/v1alpha3, kind: CompositePodGroup, spec: {workloadRef: {workloadName: sample, templateName: all}, schedulingPolicy: {gang: {minGroupCount: 2}}}}
- {apiVersion: lifecycle.k8s.io/v1alpha1, kind: Eviction, spec: {target: &target {pod: {name: sample, uid: 00000000-0000-0000-0000-000000000001}}}}
- {apiVersion: lifecycle.k8s.io/v1alpha1, kind: EvictionRequest, spec: {target: *target, requester: example.com/sample, intent: Eviction}}
- {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, spec: {priorityLevelConfiguration: {name: sample}}}
- {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}
- {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com}, spec: {group: example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
- {apiVersion: authentication.k8s.io/v1, kind: TokenRequest, spec: {audiences: [example.com]}}
- {apiVersion: authentication.k8s.io/v1, kind: TokenReview, metadata: {}, spec: {token: sample}}
- {apiVersion: authentication.k8s.io/v1, kind: SelfSubjectReview, metadata: {}}
- {apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview, metadata: {}, spec: &access {user: sample, resourceAttributes: &get {namespace: default, verb: get, resource: pods}}}
- {apiVersion: authorization.k8s.io/v1, kind: LocalSubjectAccessReview, metadata: {}, spec: *access}
- {apiVersion: authorization.k8s.io/v1, kind: SelfSubjectAccessReview, metadata: {}, spec: {resourceAttributes: *get}}
- {apiVersion: authorization.k8s.io/v1, kind: SelfSubjectRulesReview, metadata: {}, spec: {namespace: default}}
