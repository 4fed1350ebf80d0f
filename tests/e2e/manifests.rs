//! The chart, `deploy/` and `examples/`, as files.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::*;

fn run(program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> Output {
    let dir = tempfile::tempdir().unwrap();
    let mut command = Command::new(program);
    command.args(args).current_dir(repository("")).env("KUBECONFIG", dir.path().join("none"));
    Process::spawn(command, dir.path()).wait()
}

const EVERY_OPTION: &str = "replicas=2,serviceMonitor.enabled=true,serviceMonitor.labels.release=metrics,\
    alerts.enabled=true,networkPolicy.enabled=true,networkPolicy.metricsFrom[0].podSelector.matchLabels.app=prometheus,\
    networkPolicy.apiServer.to[0].ipBlock.cidr=192.0.2.1/32,imagePullSecrets[0].name=pull,podLabels.team=platform,\
    podAnnotations.note=kept,tolerations[0].operator=Exists,priorityClassName=system-cluster-critical";

fn rendered(values: &str) -> Vec<Value> {
    yaml_documents(&run("helm", &["template", "teardown", &chart(), "--set", values]).exits(0).stdout)
}

#[test]
fn the_chart_and_deploy_follow_from_their_sources() {
    let copy = tempfile::tempdir().unwrap();
    let root = copy.path().to_str().unwrap();
    run("cp", &["-R", "crds", "charts", "deploy", root]).exits(0);
    run(repository("scripts/manifests.sh"), &[root]).exits(0);

    for folder in ["charts", "deploy"] {
        let drift = run("diff", &["-ru", folder, &format!("{root}/{folder}")]);
        assert!(drift.code == Some(0), "{folder}/ drifted: run `make manifests`\n{}", drift.stdout);
    }
    let about = yaml(&fs::read_to_string(repository("charts/teardown/Chart.yaml")).unwrap());
    assert_eq!([&about["version"], &about["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
}

#[test]
fn the_chart_passes_lint_and_refuses_values_that_it_does_not_know() {
    run("helm", &["lint", "--strict", &chart()]).exits(0);
    run("helm", &["lint", "--strict", &chart(), "--set", EVERY_OPTION]).exits(0);

    for (value, named) in [("replicaCount=2", "replicaCount"), ("leaseDuration=soon", "leaseDuration")] {
        let refusal = run("helm", &["template", &chart(), "--set", value]).exits(1).stderr;
        assert!(refusal.contains(named), "{refusal}");
    }
}

#[test]
fn everything_that_we_install_is_marked_as_ours_and_not_to_be_pruned() {
    let plain = yaml_documents(&run("kubectl", &["kustomize", "deploy"]).exits(0).stdout);
    assert!(plain.iter().any(|object| object["kind"] == "Namespace"));

    for object in [plain, rendered(EVERY_OPTION)].concat() {
        let (id, annotations) = (object.id(), &object["metadata"]["annotations"]);
        assert_eq!(object.label("app.kubernetes.io/part-of"), Some("teardown"), "{id}");
        assert_eq!(annotations["argocd.argoproj.io/sync-options"], "Prune=false,Delete=false", "{id}");
        assert_eq!(annotations["fluxcd.controlplane.io/prune"], "disabled", "{id}");
        assert_eq!(annotations["kustomize.toolkit.fluxcd.io/prune"], "disabled", "{id}");
    }
}

#[test]
fn the_alerts_fire_when_they_should() {
    let rules = rendered("alerts.enabled=true").into_iter().find(|object| object["kind"] == "PrometheusRule").unwrap();
    let dir = tempfile::tempdir().unwrap();
    let [rules_file, cases_file] = ["rules.json", "cases.yaml"].map(|name| dir.path().join(name));
    fs::write(&rules_file, rules["spec"].to_string()).unwrap();
    fs::write(&cases_file, include_str!("alert_cases.yaml")).unwrap();

    run("promtool", &["check", "rules", rules_file.to_str().unwrap()]).exits(0);
    run("promtool", &["test", "rules", cases_file.to_str().unwrap()]).exits(0);
}

fn yaml_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { yaml_files(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect()
}

#[test]
fn the_api_server_accepts_every_option_and_every_example() {
    let cluster = Cluster::start();
    cluster.apply_all(["ServiceMonitor", "PrometheusRule"].map(|kind| crd("monitoring.coreos.com", kind)));
    let restricted = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    cluster.apply_all([namespace(OPERATOR_NAMESPACE).with(restricted), namespace("team-a"), namespace("flux-system")]);

    cluster.install_chart(&chart(), &["--set", EVERY_OPTION]);
    wait_until("both Pods are admitted", || cluster.list("Pod/teardown-system").len() == 2);
    assert_eq!(cluster.get("ServiceMonitor/teardown-system/teardown").label("release"), Some("metrics"));

    let is_used = |object: &Value| object.name() == "kustomizations.kustomize.toolkit.fluxcd.io";
    cluster.apply_all(cluster.flux_manifests().into_iter().filter(is_used));
    cluster.create(config_map("default", "argocd-cm"));
    let mut requests = 0;
    for file in yaml_files(&repository("examples")) {
        let (text, file) = (fs::read_to_string(&file).unwrap(), file.to_str().unwrap());
        if file.ends_with("health-check.yaml") {
            cluster.kubectl(&["patch", "configmap", "argocd-cm", "--patch-file", file]);
        } else {
            cluster.kubectl(&["apply", "--validate=strict", "-f", file]);
        }
        requests += text.matches("\nkind: TeardownRequest\n").count();
    }
    assert!(requests > 0);
    assert_eq!(cluster.list("TeardownRequest").len(), requests);
}
