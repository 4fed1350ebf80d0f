//! Input past a limit is refused by name, by a process that is short of memory and processor time.

use std::{fs::File, io::Write, os::unix::process::CommandExt, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use rustix::process::{Resource, Rlimit, setrlimit};

use super::Tiny;
use crate::support::*;

const MIB: usize = 1 << 20;

/// The kernel ends a process that goes over either. Processor time does not grow with the machine's load.
fn capped(mut command: Command, mebibytes: usize, seconds: u64) -> Command {
    let cap = |resource, limit| setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    let apply = move || Ok(cap(Resource::Data, (mebibytes * MIB) as u64).and(cap(Resource::Cpu, seconds))?);
    // SAFETY: the closure makes two system calls, and allocates nothing.
    unsafe { command.pre_exec(apply) };
    // Each thread's stack counts as data.
    command.env("TOKIO_WORKER_THREADS", "2");
    command
}

#[track_caller]
fn assert_refused(cluster: &Cluster, args: &[&str], code: i32, words: &str) {
    let output = cluster.run(capped(cluster.command("teardown", args), 320, 10)).exits(code);
    let said = (output.stdout + &output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(said.contains(words) && said.len() < 4000, "{args:?} did not say {words:?}: {said:.4000}");
    assert!(cluster.target_writes().is_empty());
}

fn gzip(chunks: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    chunks.into_iter().for_each(|chunk| packed.write_all(chunk.as_ref()).unwrap());
    packed.finish().unwrap()
}

#[test]
fn a_request_file_past_a_limit_is_refused() {
    let cluster = &Cluster::start();
    let valid = request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    let aliases = (1..30).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    let profile = object("teardown.dev/v1alpha1", "TeardownProfile", "", "large")
        .with(json!({"spec": {"finalizers": vec!["x".repeat(8 << 10); 64]}}));
    let cases = [
        (format!("{valid}\n#{}", "x".repeat(MIB)), "limit of 1 MiB"),
        (format!("{}{}", "[".repeat(65), "]".repeat(65)), "epth"),
        ("[".repeat(MIB), "not valid YAML"),
        ("- ".repeat(MIB / 2), "epth"),
        (format!("a0: &a0 x\n{}", aliases.collect::<String>()), "not valid YAML"),
        (format!("a: &a {}\nb: [{}]", "x".repeat(MIB / 2), "*a,".repeat(10_000)), "not valid YAML"),
        (format!("{valid}\n---\n{profile}"), "limit of 256 KiB"),
    ];
    for (text, words) in cases {
        assert_refused(cluster, &["run", "--yes", "-f", &cluster.write("request.yaml", text)], 2, words);
    }
    assert_refused(cluster, &["plan", "-f", "/dev/zero"], 2, "limit of 1 MiB");
}

#[test]
fn a_backup_past_a_limit_is_refused() {
    let cluster = &Cluster::start();
    let assert_unusable =
        |path: &str, words| assert_refused(cluster, &["restore", "--yes", "--backup", path], 1, words);
    let start = "{\"teardownBackup\":1}\n";
    let sparse = |head: Vec<u8>, size: usize| {
        let path = cluster.write("sparse", head);
        File::options().write(true).open(&path).unwrap().set_len(size as u64).unwrap();
        path
    };
    assert_unusable(&sparse(gzip([start]), 4097 * MIB), "limit of 4 GiB");
    let large_object = |n: usize| {
        let id = json!({"apiVersion": "v1", "kind": "Secret", "name": n.to_string(), "uid": n.to_string()});
        let line = json!({"object": {"id": id, "role": "Install", "generation": 1, "own": false, "body": "BODY"}});
        gzip([line.to_string().replace("BODY", &"x".repeat(15 * MIB)), "\n".into()])
    };
    // The first twenty are distinct, and holding them would pass the cap.
    let swollen = [gzip([start]), (0..20).flat_map(large_object).collect(), large_object(0).repeat(260)].concat();
    assert_unusable(&cluster.write("swollen", swollen), "limit of 4 GiB");
    assert_unusable(&sparse(Vec::new(), 4000 * MIB), "not a teardown backup");
    assert_unusable("/dev/zero", "not a teardown backup");
    assert_unusable(&cluster.write("long", gzip([start, &"x".repeat(17 * MIB)])), "16 MiB a line");
    let deep = format!("{{\"change\":{{\"undo\":{}\n", "[".repeat(MIB));
    assert_unusable(&cluster.write("deep", gzip([start, &deep])), "damaged");
}

#[test]
fn a_helm_record_past_a_limit_is_refused() {
    let cluster = &Cluster::start();
    let spaces = vec![b' '; MIB];
    let release =
        |manifest: String| gzip([json!({"namespace": "default", "version": 1, "manifest": manifest}).to_string()]);
    let cases = [
        ("large", gzip(vec![&spaces; 65]), "limit of 64 MiB"),
        ("deep", release(format!("items: {}{}", "[".repeat(100_000), "]".repeat(100_000))), "nested deeper"),
    ];
    for (name, packed, words) in cases {
        cluster.create(object("v1", "Secret", "default", &format!("sh.helm.release.v1.{name}.v1")).with(json!({
            "metadata": {"labels": {"owner": "helm", "name": name, "version": "1", "status": "deployed"}},
            "type": "helm.sh/release.v1",
            "stringData": {"release": BASE64_STANDARD.encode(packed)},
        })));
        let spec =
            format!("target: {{installNamespace: default, helmRelease: {{name: {name}}}}}\ndeletionPolicy: Orphan");
        let file = cluster.write("request.yaml", request(name, &spec).to_string());
        assert_refused(cluster, &["run", "--yes", "-f", &file], 3, words);
    }
}

/// Storing so many would take minutes, so the proxy pads the one list.
#[test]
fn a_plan_of_too_many_objects_is_refused() {
    let cluster = &Cluster::start();
    let [tiny] = Tiny::install_each(cluster, ["crowded"]);
    let item = |n| format!(r#"{{"metadata":{{"namespace":"default","name":"w{n:06}","uid":"{n}"}}}}"#);
    let items: Vec<_> = (0..=200_000).map(item).collect();
    let list = bytes::Bytes::from(format!(r#"{{"metadata":{{}},"items":[{}]}}"#, items.join(",")));
    let proxy = cluster.proxy("cli");
    proxy.inject(move |call| call.is("GET", "/widgets").then(|| Fault::Reply(200, list.clone())));

    let file = cluster.write("request.yaml", tiny.request("Orphan").to_string());
    let command = proxy.route(cluster.command("teardown", &["run", "--yes", "-f", &file]));
    let output = cluster.run(capped(command, 512, 60)).exits(3);
    assert!(output.stdout.contains("the limit is 200000"), "{output:#?}");
    assert!(cluster.target_writes().is_empty());
}
