//! The command line finds its cluster as kubectl does, and reads the files that people have.

use std::{
    io::{BufRead, BufReader, Write, copy},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use crate::support::*;

const REQUEST: &str = "apiVersion: teardown.dev/v1alpha1
kind: TeardownRequest
metadata:
  name: widgets
spec:
  target:
    installNamespace: widget-system
    selector:
      matchLabels:
        app: widget
  deletionPolicy: Orphan
";

/// An HTTP proxy that tunnels to the API server alone. Returns its URL, and each request's line.
fn proxy(cluster: &Cluster) -> (String, mpsc::Receiver<String>) {
    let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), cluster.address());
    let (url, (seen, requests)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            seen.send(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")).ok();
            let upstream = TcpStream::connect(&server).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok();
            for (from, to) in [(&client, &upstream), (&upstream, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || copy(&mut from, &mut to));
            }
        }
    });
    (url, requests)
}

#[test]
fn it_finds_the_cluster_as_kubectl_does_or_says_in_one_line_why_not() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let shell = |script: &str| cluster.run(cluster.shell(script));
    let scan_as = |server: Value, user: Value| {
        format!("teardown scan --kubeconfig {}", cluster.kubeconfig_like("cli", server, user).display())
    };
    let token = yaml(&std::fs::read_to_string(cluster.kubeconfig("cli")).unwrap())["users"][0]["user"]["token"].take();

    // kubectl itself writes the parts, one of them with a path relative to its own folder.
    shell(&format!(
        "set -e; mkdir parts; cp ca.crt parts; touch parts/empty
         kubectl --kubeconfig parts/a config set-cluster c --server https://{} --certificate-authority parts/ca.crt
         kubectl --kubeconfig parts/b config set-credentials u --token {token}
         kubectl --kubeconfig parts/b config set-context staging --cluster c --user u
         kubectl --kubeconfig parts/c config set-context production --cluster c --user u
         kubectl --kubeconfig parts/c config use-context production",
        cluster.address()
    ))
    .exits(0);
    let merged = "KUBECONFIG=parts/missing:parts/empty:parts/a:parts/b:parts/c";
    shell(&format!("{merged} teardown scan")).exits(0).says("Cluster: production").says("example.com");
    let other = shell(&format!("{merged} teardown scan --context staging")).exits(0).says("Cluster: staging");
    other.says("teardown --context staging remove example.com");
    shell(&format!("{merged} teardown scan --context stagin")).fails(1, "did you mean staging?");
    shell("KUBECONFIG=parts/a:parts/b teardown scan").fails(1, "no current context");
    shell("mkdir -p .kube; cp cli.kubeconfig .kube/config; KUBECONFIG= teardown scan").exits(0).says("throwaway");
    shell("KUBECONFIG=nowhere teardown scan").fails(1, "no cluster");
    shell("teardown scan --kubeconfig nowhere").fails(1, "nowhere");

    let plugin = |script: &str| {
        json!({"token": null, "exec": {
            "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
            "command": "sh", "args": ["-c", script], "env": [{"name": "TOKEN", "value": token}],
        }})
    };
    let credential = r#"printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' $TOKEN"#;
    shell(&scan_as(json!({}), plugin(credential))).exits(0).says("example.com");
    for (script, cause) in [("echo please log in >&2; exit 1", "please log in"), ("echo $TOKEN", "no ExecCredential")] {
        assert!(!shell(&scan_as(json!({}), plugin(script))).fails(1, cause).stderr.contains(token.text("")));
    }
    shell(&scan_as(json!({}), json!({"token": "expired"}))).fails(1, "the credentials may have expired");

    let beyond_the_proxy = json!({"server": "https://cluster.invalid", "tls-server-name": "127.0.0.1"});
    for (is_in_kubeconfig, host) in [(true, cluster.address()), (false, "cluster.invalid".into())] {
        let (url, requests) = proxy(&cluster);
        let script = match is_in_kubeconfig {
            true => format!("NO_PROXY=127.0.0.1 {}", scan_as(json!({"proxy-url": url}), json!({}))),
            false => format!("HTTPS_PROXY={url} {}", scan_as(beyond_the_proxy.clone(), json!({}))),
        };
        shell(&script).exits(0).says("example.com");
        assert!(requests.try_recv().unwrap().starts_with(&format!("CONNECT {host}")));
    }
    let (url, requests) = proxy(&cluster);
    shell(&format!("HTTPS_PROXY={url} teardown scan")).exits(0);
    assert!(requests.try_recv().is_err(), "loopback is never proxied");

    let as_plugin = format!("mkdir -p bin; ln -sf {BINARY} bin/kubectl-teardown; PATH=$PWD/bin:$PATH kubectl teardown");
    shell(&format!("{as_plugin} scan")).exits(0).says("kubectl teardown remove example.com");
    shell(&format!("{as_plugin} run --help")).exits(0).says("Usage: kubectl teardown run").says("Examples:");
    shell("teardown completions bash >done; bash -c '. ./done; complete -p teardown'").exits(0).says("_teardown");
    shell("teardown scan example.com | teardown plan -f -").exits(0).says("1 CustomResourceDefinition");
    shell("teardown plan").exits(2);

    cluster.stop_api_server();
    shell("teardown scan").fails(1, &format!("cannot reach the API server: https://{}", cluster.address()));
}

#[test]
fn a_plugins_certificate_that_expires_in_mid_run_is_renewed() {
    let api_server_flags = vec!["--client-ca-file=ca.crt".into()];
    let cluster = Cluster::start_with(Options { api_server_flags, ..Options::default() });
    cluster.install_widgets();
    let held = cluster.create(widget("default", "held").with(json!({"metadata": {"finalizers": [OTHERS_FINALIZER]}})));
    let teardown = cluster.prepare(yaml(&format!("{REQUEST}  {WAITS_FOR_OTHERS}")));
    for (name, validity) in [("lasting", "-days 1"), ("brief", "-not_after $(date -ud '5 seconds' +%Y%m%d%H%M%SZ)")] {
        let issue = format!(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out crt \
             -subj /CN=cli/O=system:masters -CA ca.crt -CAkey ca.key {validity} && cp crt {name}.crt"
        );
        cluster.run(cluster.shell(&issue)).exits(0);
        let [crt, key] = ["crt", "key"].map(|file| std::fs::read_to_string(cluster.dir().join(file)).unwrap());
        let status = json!({"clientCertificateData": crt, "clientKeyData": key});
        let credential =
            json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
        cluster.write(name, credential.to_string());
    }
    let is_valid = "openssl x509 -in brief.crt -checkend 2 >/dev/null";
    let plugin = json!({"token": null, "exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
        "command": "sh", "args": ["-c", format!("if {is_valid}; then cat brief; else cat lasting; fi")],
    }});
    let kubeconfig = cluster.kubeconfig_like("cli", json!({}), plugin);
    let mut run = cluster.spawn(teardown.run_command(&["--kubeconfig", kubeconfig.to_str().unwrap()]));

    wait_until("the run waits", || cluster.get(&held.id()).is_terminating());
    let as_brief = "kubectl --token '' --kubeconfig /dev/null --certificate-authority ca.crt \
                    --client-certificate brief.crt --client-key key";
    let probe = format!("{as_brief} --server https://{} get --raw /api", cluster.address());
    wait_until("the certificate is refused", || cluster.run(cluster.shell(&probe)).stderr.contains("logged in"));
    cluster.patch(&held.id(), json!({"metadata": {"finalizers": null}}));

    teardown.check(&run.wait().exits(0).json());
}

#[test]
fn it_reads_the_files_that_people_have_and_refuses_what_the_api_server_would() {
    let cluster = Cluster::start();
    cluster.install_api();
    cluster.install_widgets();
    let plan = |content: &[u8]| cluster.cli(&["plan", "-f", &cluster.write("request.yaml", content), "-o", "json"]);
    let digest = plan(REQUEST.as_bytes()).exits(0).json()["digest"].take();
    cluster.kubectl(&["apply", "-f", "request.yaml"]);
    let windows = format!("\u{feff}{}", REQUEST.replace('\n', " # note\r\n"));

    for content in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("# note\n---\n{REQUEST}---\n").into(),
        format!("{:#}", yaml(REQUEST)).replace("  ", "\t").into(),
        format!("{}---\n{REQUEST}", cluster.flux(&["install", "--export"])).into(),
        format!("{REQUEST}  dryRun: no\n  orphan: []\n").into(),
        cluster.kubectl(&["get", "tdr", "widgets", "-o", "yaml", "--show-managed-fields"]).into(),
        cluster.kubectl(&["get", "tdr,namespaces", "-o", "yaml"]).into(),
        cluster.kubectl(&["get", "tdr", "-o", "json"]).into(),
    ] {
        assert_eq!(plan(&content).exits(0).json()["digest"], digest, "{}", String::from_utf8_lossy(&content));
    }

    cluster.delete("TeardownRequest/widgets");
    for (content, cause) in [
        (
            REQUEST.replace("matchLabels", "matchlabel"),
            "line 9: spec.target.selector.matchlabel: matchlabel is not known; did you mean matchLabels?",
        ),
        (
            REQUEST.replace("spec:", "  lables: {a: b}\nspec:"),
            "line 5: metadata: lables is not known; did you mean labels?",
        ),
        (REQUEST.replace("kind: TeardownRequest", "kind: TearDownRequest"), "did you mean TeardownRequest?"),
        (REQUEST.replace("name: widgets", "name: Widgets"), "lower-case"),
        (REQUEST.replace("app: widget", "app: 1.5"), "line 10"),
        (REQUEST.replace("app: widget", "app:\u{a0}widget"), "line 10 has a no-break space"),
        (REQUEST.replace("widget-system", "widget_system"), "write one namespace's name"),
        (format!("{REQUEST}  orphan: [{{namespace: a}}]\n"), "orphan lists exceptions to Delete"),
        (format!("{REQUEST}  serviceAccount: {{namespace: a, name: 'b:c'}}\n"), "spec.serviceAccount.name: must match"),
        (format!("{REQUEST}  approvedPlan: sha256:abc\n"), "write the whole digest"),
        (format!("{REQUEST}  finalizers: {{force: [{{name: '*'}}]}}\n"), "force takes no wildcard"),
    ] {
        plan(content.as_bytes()).fails(2, cause);
        cluster.run(cluster.command("kubectl", &["create", "-f", "request.yaml", "--dry-run=server"])).exits(1);
    }
    cluster.cli(&["plan", "-f", "missing.yaml"]).fails(2, "cannot read missing.yaml");
}
