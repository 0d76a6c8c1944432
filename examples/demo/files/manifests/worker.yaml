apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  labels:
    app: worker
    team: billing
spec:
  selector:
    matchLabels:
      app: worker
  template:
    metadata:
      labels:
        app: worker
    spec:
      containers:
      - name: worker
        image: busybox:latest
