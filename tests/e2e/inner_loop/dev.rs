//! `kb-rs dev`, with a command and without.

use rustix::process::{Pid, test_kill_process};

use super::running::Dev;
use super::{Manifest, PROJECT, pod_to};
use crate::support::{Project, assert_contains, command, deployment, eventually, run};

const SCRIPT: &str = r#"
kubectl create -f config/samples/shop_example_com_v1_widget.yaml
kubectl get widgets.v2.shop.example.com sample -o 'jsonpath={.apiVersion} {.spec.foo}{"\n"}'
kubectl run before --image app:1 -l do=read-settings 2>&1
kubectl create configmap settings
kubectl run after --image app:1 -l do=read-settings
kubectl run secretive --image app:1 -l do=read-secret 2>&1
kubectl run curious --image app:1 -l do=own-client 2>&1
kubectl run lost --image app:1 -l do=name-namespace 2>&1
kubectl apply -o 'jsonpath={..volumes[*].name}' -f - <<END
{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "fresh"}}
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "first", "namespace": "fresh"},
 "spec": {"containers": [{"name": "app", "image": "app:1"}]}}
END
exit 3
"#;

#[test]
fn a_command_runs_against_the_project_under_its_own_rbac() {
    needs_cluster!();
    let users_own = Manifest::of(&[pod_to("nothing")]);
    let before = std::fs::read(&users_own.0).unwrap();
    let mut dev = command(&PROJECT, "kb-rs dev -- sh -c");
    let ran = run(dev.arg(SCRIPT).env("KUBECONFIG", users_own.0.path()), "").exits(3);

    for part in [
        "shop.example.com/v2 bar\n",
        "denied the request: there are no settings",
        "pod/after created",
        "kube-api-access-",
        "denied the request: in inner-loop-system",
        "\"system:serviceaccount:inner-loop-system:inner-loop-controller-manager\" cannot get resource \"secrets\"",
        "found https://127.0.0.1:",
    ] {
        assert_contains(&ran.stdout, part);
    }
    for part in [
        "converted  1 object (/convert, ",
        "denied     CREATE Pod default/before (/pods, ",
    ] {
        assert_contains(&ran.stderr, part);
        assert!(!ran.stdout.contains(part), "stdout is the command's");
    }
    assert_eq!(std::fs::read(&users_own.0).unwrap(), before);
}

#[test]
fn sigterm_ends_the_command_and_all_that_it_started() {
    needs_cluster!();
    let mut dev = Dev::start(
        &PROJECT,
        "kb-rs dev -- sh -c 'sleep 600 & echo sleeper $! started; wait'",
    );
    dev.wait_for(" started\n", 1);
    let output = dev.output();
    let sleeper = output
        .split_once("sleeper ")
        .unwrap()
        .1
        .split(' ')
        .next()
        .unwrap();
    let sleeper = Pid::from_raw(sleeper.parse().unwrap()).unwrap();

    assert_eq!(dev.terminate(), 128 + 15);
    // An orphan that has ended is listed until init has collected it.
    let state = || {
        run(
            &mut command(&PROJECT, &format!("ps -o stat= -p {sleeper}")),
            "",
        )
        .stdout
    };
    eventually("the sleeper to end", || {
        test_kill_process(sleeper).is_err() || state().trim().starts_with('Z')
    });
}

#[test]
fn says_how_to_get_a_control_plane() {
    let mut dev = command(
        &PROJECT,
        &shlex::try_quote(env!("CARGO_BIN_EXE_kb-rs")).unwrap(),
    );
    dev.arg("dev")
        .env("PATH", "")
        .env_remove("KUBEBUILDER_ASSETS");
    let stderr = run(&mut dev, "").exits(2).stderr;
    assert_contains(&stderr, "cannot find kube-apiserver; put");
    assert_contains(&stderr, "setup-envtest");
}

#[test]
fn the_demo_is_tried_and_then_edited_under_dev() {
    const VALIDATOR: &str = "src/webhooks/validate_apps_v1_deployment.rs";
    let project = Project::example("demo");
    let ran = project.run("kb-rs try -f manifests").exits(1);
    assert_contains(&ran.stderr, "Compiling demo");
    snapshot!("try_demo", ran.stdout);

    project.replace(
        VALIDATOR,
        "path=/validate-apps-v1-deployment",
        "path=/images",
    );
    let ran = project.run("kb-rs try -f manifests/worker.yaml").exits(1);
    assert_contains(&ran.stderr, "note: regenerated ");
    assert_contains(&ran.stdout, "pin busybox:latest to a version");
    project.ok("kb-rs generate --check");

    needs_cluster!();
    let mut dev = Dev::start(&project.root, "kb-rs dev");
    let api = dev.api();
    let create = |image| {
        let path = "/apis/apps/v1/namespaces/default/deployments?dryRun=All";
        api.post(path, &deployment("web", image))
            .unwrap()
            .into_body()
    };
    let refusal = || create("app").unwrap_err().to_string();
    assert_eq!(
        create("app:1").unwrap()["metadata"]["labels"]["team"],
        "unowned"
    );
    assert_contains(&refusal(), "pin app to a version");

    project.replace(VALIDATOR, "let mut errors", "let mut mistakes");
    dev.wait_for("the last good build is still serving", 1);
    assert_contains(&dev.output(), "cannot find value `errors`");
    assert_contains(&refusal(), "pin app to a version");

    let mended = project
        .read(VALIDATOR)
        .replace("let mut mistakes", "let mut errors");
    project.write(
        VALIDATOR,
        mended.replace("to a version\"),", "to a digest\"),"),
    );
    dev.wait_for("serving 2 webhooks", 2);
    assert_contains(&refusal(), "pin app to a digest");

    // Another command can work on the project meanwhile, and what it does is picked up.
    project.ok("kb-rs delete webhook --group apps --kind Deployment --defaulting --force");
    dev.wait_for("serving 1 webhook ", 1);
    assert!(create("app:1").unwrap()["metadata"]["labels"]["team"].is_null());

    dev.wait_for("allowed    CREATE", 2);
    let output = dev.output();
    let decisions: Vec<_> = output
        .lines()
        .filter(|line| line.contains(" ms)"))
        .collect();
    let untimed = decisions.iter().map(|line| {
        let (call, reason) = line.split_once(" ms)").unwrap();
        format!("{}, [time]){reason}\n", call.rsplit_once(", ").unwrap().0)
    });
    snapshot!("dev_decisions", untimed.collect::<String>());
    assert_eq!(dev.press_ctrl_c(), 0);
}
