apiVersion: shop.example.com/v1
kind: Widget
metadata:
  name: sample
spec:
  image: app:1
  size: 2
