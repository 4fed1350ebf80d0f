//! The image, run as its Pod would be: not root, with a mounted token and nothing else.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::{installing::tears_down_under_each_policy, support::*};

#[test]
#[ignore = "needs a release build, buildah and root: run `make test-image`"]
fn the_image_works_with_the_deployments_own_arguments() {
    let cluster = Cluster::start();
    let port = Port::reserve();
    cluster.install_chart(&chart(), &["--set", &format!("listen.host=127.0.0.1,listen.port={}", port.number)]);
    let Container { args, env, service_account } = cluster.operator_container();
    let buildah = |args: &[&str]| {
        let (root, state) = (cluster.dir().join("images"), cluster.dir().join("containers"));
        // A container outlives a buildah that is killed, but not its PID namespace.
        let mut command = cluster.command("unshare", &["--pid", "--fork", "--kill-child", "--mount-proc"]);
        command.args(["buildah", "--storage-driver", "vfs"]);
        command.arg("--root").arg(root).arg("--runroot").arg(state).args(args).env("BUILDAH_ISOLATION", "chroot");
        command
    };
    let [file, context] = ["Dockerfile", "target/image"].map(|path| repository(path).display().to_string());
    cluster.run(buildah(&["build", "--file", &file, "--tag", "teardown", &context])).exits(0);
    cluster.run(buildah(&["from", "--pull-never", "--name", "pod", "teardown"])).exits(0);
    let config = cluster.run(buildah(&["inspect", "pod"])).exits(0).json()["OCIv1"]["config"].take();
    assert_eq!(config["User"], "65532:65532");

    let token = cluster.kubectl(&["create", "token", &service_account, "-n", OPERATOR_NAMESPACE]);
    let authority = fs::read_to_string(cluster.dir().join("ca.crt")).unwrap();
    for (name, content) in [("token", token.trim()), ("ca.crt", &authority), ("namespace", OPERATOR_NAMESPACE)] {
        let path = cluster.write(&format!("account/{name}"), content);
        fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
    }
    let mount = format!("{}/account:/var/run/secrets/kubernetes.io/serviceaccount:ro", cluster.dir().display());
    let address = cluster.address();
    let (host, api_port) = address.split_once(':').unwrap();
    let service = [("KUBERNETES_SERVICE_HOST", host), ("KUBERNETES_SERVICE_PORT", api_port)];
    let env = env.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(service);
    let mut run = buildah(&["run", "--volume", &mount, "--cap-drop", "all"]);
    run.args(env.map(|(name, value)| format!("--env={name}={value}")));
    run.args(["pod", "--", config.text("/Entrypoint/0")]).args(args);
    let mut pod = cluster.spawn(run);

    wait_until("it leads", || {
        pod.assert_running();
        pod.stderr().contains("leading")
    });
    tears_down_under_each_policy(&cluster);

    pod.kill();
    wait_until("it has ended", || std::net::TcpStream::connect(port.address()).is_err());
}
