//! Helm's delete hooks as real Jobs, beside `helm uninstall` of the same chart.

use std::fs;

use super::*;

/// Notes in a file on the node that it ran, and whether the release's server answered.
fn noting(namespace: &str, name: &str, then: &str) -> Value {
    let script = format!(
        "if nc -w 2 \"$WEB_SERVICE_HOST\" 443 -e true; then s=up; else s=down; fi; echo {name} $s >>/node/{namespace}.log; {then}"
    );
    let mut job = job(namespace, name, &script);
    let pod = &mut job["spec"]["template"]["spec"];
    pod["volumes"] = json!([{"name": "node", "hostPath": {"path": "/var/lib"}}]);
    pod["containers"][0]["volumeMounts"] = json!([{"name": "node", "mountPath": "/node"}]);
    job
}

fn install(cluster: &Cluster, namespace: &str, hooks: &[Value]) {
    let server = running(deployment(namespace, "web"), "trap exit TERM; httpd -f -p 443 & wait");
    let chart = cluster.write_chart("web", &[], &[&[server, service_for(namespace, "web")], hooks].concat());
    cluster.deploy_chart("web", namespace, &chart);
    wait_ready(cluster, &format!("Deployment/{namespace}/web"));
    let address = cluster.get(&format!("Service/{namespace}/web")).text("/spec/clusterIP").parse().unwrap();
    let answers =
        || std::net::TcpStream::connect_timeout(&std::net::SocketAddr::new(address, 443), Duration::from_secs(1));
    wait_until("the server answers", || answers().is_ok());
}

fn log(namespace: &str) -> String {
    fs::read_to_string(Cluster::node_dir().join(format!("{namespace}.log"))).unwrap_or_default()
}

fn with_hooks(cluster: &Cluster, namespace: &str) -> Value {
    let target = format!("target: {{installNamespace: {namespace}, helmRelease: {{name: web}}}}");
    request(namespace, &format!("{target}\ndeletionPolicy: Delete\nhelmHooks: Run\n{}", cluster.admin_account()))
}

#[test]
#[ignore = "needs root: run `make test-node`"]
fn they_run_and_are_deleted_as_helm_would_have_it() {
    let cluster = with_the_operator();
    let namespaces = ["by-helm", "by-run", "by-operator"];
    for namespace in namespaces {
        let as_cleaner = json!({"spec": {"template": {"spec": {"serviceAccountName": "cleaner"}}}});
        let hooks = [
            as_hook(noting(namespace, "a-second", "").with(as_cleaner), "pre-delete", 5, "hook-succeeded"),
            as_hook(noting(namespace, "z-first", ""), "pre-delete", -1, ""),
            as_hook(object("v1", "ServiceAccount", namespace, "cleaner"), "pre-delete", -5, "hook-succeeded"),
            as_hook(noting(namespace, "last", ""), "post-delete", 0, "before-hook-creation,hook-succeeded"),
            as_hook(config_map(namespace, "farewell"), "post-delete", 1, ""),
        ];
        install(&cluster, namespace, &hooks);
    }

    cluster.create(with_hooks(&cluster, "by-operator"));
    let file = cluster.write("request.json", with_hooks(&cluster, "by-run").to_string());
    let mut run = cluster.spawn(cluster.command("teardown", &["run", &file, "--yes"]));
    cluster.helm(&["uninstall", "web", "-n", "by-helm", "--wait"]);
    run.wait().exits(0).says("in the image localhost/busybox:1");
    succeeds(&cluster, "by-operator");

    let left =
        |namespace| cluster.kubectl(&["get", "deploy,service,job,sa,configmap,secret", "-o", "name", "-n", namespace]);
    assert_eq!(log("by-helm"), "z-first up\na-second up\nlast down\n");
    assert!(left("by-helm").contains("job.batch/z-first") && left("by-helm").contains("configmap/farewell"));
    for namespace in &namespaces[1..] {
        assert_eq!((log(namespace), left(namespace)), (log("by-helm"), left("by-helm")), "{namespace}");
    }
}

#[test]
#[ignore = "needs root: run `make test-node`"]
fn one_that_fails_or_cannot_start_is_stuck_with_its_pods_reason_and_can_be_retried_or_skipped() {
    let (cluster, namespace) = (with_the_operator(), "failing");
    let mut no_image = job(namespace, "no-image", "true");
    no_image["spec"]["template"]["spec"]["containers"][0] =
        json!({"name": "main", "image": "localhost/none:1", "imagePullPolicy": "Never"});
    let flaky = noting(namespace, "flaky", "[ -e /node/mended ] || exit 7");
    install(
        &cluster,
        namespace,
        &[as_hook(flaky, "pre-delete", 0, "hook-failed"), as_hook(no_image, "pre-delete", 1, "")],
    );
    cluster.create(with_hooks(&cluster, namespace));
    let follow = |cause: &str, way: usize| {
        let status = wait_status(&cluster, namespace, cause, |it| it.text("/stuck/0/message").contains(cause));
        assert_eq!(status["state"], "Stuck: HookFailed");
        assert_eq!(cluster.get("Deployment/failing/web")["status"]["readyReplicas"], 1);
        fs::write(Cluster::node_dir().join("mended"), "").unwrap();
        cluster.run(cluster.shell(&shell_line(&status["stuck"][0]["ways"][way]["commands"][0]))).exits(0);
    };

    follow("exited with 7", 1);
    follow("ErrImageNeverPull", 2);

    let status = succeeds(&cluster, namespace);
    assert_eq!(log(namespace), "flaky up\nflaky up\n");
    assert_eq!(status.items("/skippedCleanups").iter().map(Value::id).collect::<Vec<_>>(), ["Job/no-image"]);
    cluster.assert_gone(&["Job/failing/no-image", "Deployment/failing/web"]);
}
