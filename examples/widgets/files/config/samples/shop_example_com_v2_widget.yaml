apiVersion: shop.example.com/v2
kind: Widget
metadata:
  name: sample
spec:
  image: app:1
  replicas: 2
