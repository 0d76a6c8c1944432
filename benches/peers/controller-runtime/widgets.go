package main

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
)

func addWidgets(scheme *runtime.Scheme) {
	kind := func(version string) schema.GroupVersionKind {
		return schema.GroupVersionKind{Group: "shop.example.com", Version: version, Kind: "Widget"}
	}
	scheme.AddKnownTypeWithName(kind("v1"), &WidgetV1{})
	scheme.AddKnownTypeWithName(kind("v2"), &WidgetV2{})
}

type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// WidgetV1 calls `size` what WidgetV2 calls `replicas`.
type WidgetV1 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              struct {
		Size     int32     `json:"size"`
		Image    string    `json:"image,omitempty"`
		Settings []Setting `json:"settings,omitempty"`
	} `json:"spec"`
}

type WidgetV2 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              struct {
		Replicas int32     `json:"replicas"`
		Image    string    `json:"image,omitempty"`
		Settings []Setting `json:"settings,omitempty"`
	} `json:"spec"`
}

func (w *WidgetV1) DeepCopyObject() runtime.Object {
	clone := *w
	w.DeepCopyInto(&clone.ObjectMeta)
	clone.Spec.Settings = slices.Clone(w.Spec.Settings)
	return &clone
}

func (w *WidgetV2) DeepCopyObject() runtime.Object {
	clone := *w
	w.DeepCopyInto(&clone.ObjectMeta)
	clone.Spec.Settings = slices.Clone(w.Spec.Settings)
	return &clone
}

func (*WidgetV2) Hub() {}

func (w *WidgetV1) ConvertTo(target conversion.Hub) error {
	hub := target.(*WidgetV2)
	hub.ObjectMeta = w.ObjectMeta
	hub.Spec.Replicas, hub.Spec.Image, hub.Spec.Settings = w.Spec.Size, w.Spec.Image, w.Spec.Settings
	return nil
}

func (w *WidgetV1) ConvertFrom(source conversion.Hub) error {
	hub := source.(*WidgetV2)
	w.ObjectMeta = hub.ObjectMeta
	w.Spec.Size, w.Spec.Image, w.Spec.Settings = hub.Spec.Replicas, hub.Spec.Image, hub.Spec.Settings
	return nil
}

type widgetDefaults struct{}

func (widgetDefaults) Default(_ context.Context, widget *WidgetV2) error {
	if widget.Spec.Image == "" {
		widget.Spec.Image = "registry.example.com/widget:1.0"
	}
	return nil
}
