# What the default admission plugins read. Each is probed for in mod.rs before cases are sent.
- {apiVersion: v1, kind: Namespace, metadata: {name: furnished}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: furnished}, imagePullSecrets: [{name: registry}]}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: builder, namespace: furnished}, imagePullSecrets: [{name: a}, {name: b}]}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: quiet, namespace: furnished}, automountServiceAccountToken: false}
- apiVersion: v1
  kind: LimitRange
  metadata: {name: limits, namespace: furnished}
  spec: {limits: [{type: Container, max: {cpu: 4}, default: {memory: 0.5Gi}, defaultRequest: {cpu: 0.05}, min: {ephemeral-storage: 1Mi}}]}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000, preemptionPolicy: Never}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 10, globalDefault: true}
- apiVersion: node.k8s.io/v1
  kind: RuntimeClass
  metadata: {name: sandbox}
  handler: sandbox
  overhead: {podFixed: {cpu: 0.25}}
  scheduling: {nodeSelector: {sandbox: "true"}, tolerations: [{key: sandbox, operator: Exists}]}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: usual, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
  provisioner: example.com/disks
- apiVersion: networking.k8s.io/v1
  kind: IngressClass
  metadata: {name: usual, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
  spec: {controller: example.com/proxy}
