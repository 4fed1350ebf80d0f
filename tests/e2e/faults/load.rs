//! Being gentle on the API server.

use std::{sync::mpsc, time::Instant};

use crate::support::*;

#[test]
fn it_keeps_to_its_bound_and_waits_as_long_as_a_429_asks() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.create_all((0..10).map(|index| widget("default", &format!("w-{index}"))));
    let teardown = cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan")));
    let proxy = cluster.proxy("cli");

    proxy.inject(|call| (call.method == "DELETE").then_some(Fault::Hang));
    let mut run = cluster.spawn(proxy.route(teardown.run_command(&["--concurrency", "3"])));
    wait_until("three calls hang", || proxy.faults() >= 3);
    stays("no fourth call is sent", || proxy.faults() == 3);

    let (sender, tries) = mpsc::channel();
    let mut throttle = Some(Fault::Throttle(2));
    proxy.release_into(move |call| {
        call.is("DELETE", "/widgets.example.com").then(|| sender.send(Instant::now()))?.ok();
        throttle.take()
    });
    teardown.check(&run.wait().exits(0).json());
    let tries: Vec<_> = tries.try_iter().collect();
    assert!(tries[1] - tries[0] >= Duration::from_secs(2));
}
