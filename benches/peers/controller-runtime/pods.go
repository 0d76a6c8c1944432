package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const injectedLabel = "example.com/injected"

type podRules struct{}

func (podRules) Default(_ context.Context, pod *corev1.Pod) error {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, injectedLabel, "true")
	if !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "proxy" }) {
		proxy := corev1.Container{Name: "proxy", Image: "registry.example.com/proxy:1.0"}
		pod.Spec.Containers = append(pod.Spec.Containers, proxy)
	}
	return nil
}

func (podRules) ValidateCreate(_ context.Context, pod *corev1.Pod) (admission.Warnings, error) {
	for i := range pod.Spec.Containers {
		image := pod.Spec.Containers[i].Image
		if !strings.Contains(image, ":") || strings.HasSuffix(image, ":latest") {
			return nil, fmt.Errorf("%s needs a fixed tag", image)
		}
	}
	return nil, nil
}

func (rules podRules) ValidateUpdate(ctx context.Context, _, pod *corev1.Pod) (admission.Warnings, error) {
	return rules.ValidateCreate(ctx, pod)
}

func (podRules) ValidateDelete(context.Context, *corev1.Pod) (admission.Warnings, error) {
	return nil, nil
}
