# Holds the CRDs as data for ../../templates/crds.yaml. Helm stores a chart's own files in the
# release's Secret, which is limited to 1 MiB. It leaves out the files of a subchart.
apiVersion: v2
name: crds
version: 0.0.0
