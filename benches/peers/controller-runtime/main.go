// The benchmark's rules on controller-runtime. Usage: peer PORT CERT_DIR.
//
// It runs the webhook server without a manager, which would only add to its memory.
package main

import (
	"crypto/tls"
	"log"
	"os"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: peer PORT CERT_DIR")
	}
	port, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	ctrl.SetLogger(zap.New())

	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	addWidgets(scheme)

	http1Only := func(config *tls.Config) { config.NextProtos = []string{"http/1.1"} }
	server := webhook.NewServer(webhook.Options{
		Host: "127.0.0.1", Port: port, CertDir: os.Args[2], TLSOpts: []func(*tls.Config){http1Only},
	})
	server.Register("/validate--v1-pod", admission.WithValidator[*corev1.Pod](scheme, podRules{}))
	server.Register("/mutate--v1-pod", admission.WithDefaulter[*corev1.Pod](scheme, podRules{}))
	server.Register("/mutate-shop-example-com-v2-widget", admission.WithDefaulter[*WidgetV2](scheme, widgetDefaults{}))
	server.Register("/mutate-untyped", &admission.Webhook{Handler: untypedLabeller{admission.NewDecoder(scheme)}})
	server.Register("/convert", conversion.NewWebhookHandler(scheme, conversion.NewRegistry()))
	if err := server.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
