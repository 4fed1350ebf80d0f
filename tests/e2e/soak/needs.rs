//! Random graphs of what cleanups need, with no profile. In a whole cluster's teardown, none is ever starved.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

use super::{clear, setting};
use crate::support::*;

/// Each controller, and each of its things, needs only what later ones supply.
const CONTROLLERS: usize = 4;
const DRIVER: &str = "soak-disk";

/// One in eight of the soak's scenarios, since each has a cluster to itself.
#[test]
fn no_cleanup_is_starved_in_a_random_cluster() {
    let (first, count) = (setting("SOAK_SEED", 1), setting("SOAK_SCENARIOS", 32).div_ceil(8));
    let seeds: Vec<_> = (0..count).map(|it| first + it * 8).collect();
    let mut failed = Vec::new();
    for seeds in seeds.chunks(25) {
        let cluster = Cluster::start();
        let mut supervisors = [Shell::CommandLine, Shell::Operator].map(|shell| cluster.supervise(shell));
        let kinds = |index| ["Thing", "Config"].map(|kind| crd(&group(index), kind));
        cluster.apply_all((0..CONTROLLERS).flat_map(kinds).chain((0..CONTROLLERS).map(machines)));
        cluster.restart_controller_manager();
        for &seed in seeds {
            let supervisor = &mut supervisors[(seed / 8 % 2) as usize];
            let passed = catch_unwind(AssertUnwindSafe(|| play(&cluster, supervisor, seed))).is_ok();
            println!("needs of seed {seed}: {}", if passed { "ok" } else { "FAILED" });
            failed.extend((!passed).then(|| format!("make soak SEED={seed} SCENARIOS=1")));
            supervisor.proxy.release();
            cluster.skip_restore_check("the next scenario needs a bare cluster");
            cluster.forget_plans();
            clear(&cluster);
        }
    }
    assert!(failed.is_empty(), "to replay what failed:\n{}", failed.join("\n"));
}

fn group(controller: usize) -> String {
    format!("api.vendor{controller}.example")
}

fn machines(controller: usize) -> Value {
    crd(&group(controller), "Machine").with(json!({"spec": {"scope": "Cluster"}}))
}

struct World<'c> {
    cluster: &'c Cluster,
    cloud: Cloud,
    dice: Rng,
    nodes: Vec<String>,
    made: usize,
}

impl World<'_> {
    fn add(&mut self, controller: usize, kind: &str, namespace: &str, patch: Value) -> Value {
        self.made += 1;
        let manifest = object(&format!("{}/v1", group(controller)), kind, namespace, &format!("soak-{}", self.made));
        let made = self.cluster.create(manifest.with(patch).holding(&[&format!("{}/cleanup", group(controller))]));
        self.cloud.add(&made);
        made
    }

    /// The name of a Secret that a thing of this controller, or of a later one, supplies.
    fn secret(&mut self, from: usize, namespace: &str, is_seen: bool) -> String {
        let controller = self.dice.usize(from..CONTROLLERS);
        // What only supplies a Secret goes last, so a need of it may be unseen.
        let needs = if is_seen { self.needs(controller, namespace, true) } else { json!({}) };
        let name = format!("soak-secret-{}", self.dice.u32(..));
        let supplier = self.add(
            controller,
            "Thing",
            namespace,
            needs.with(json!({"spec": {"takes": hex::encode(format!("Secret/{namespace}/{name}"))}})),
        );
        let marked = json!({"metadata": {"annotations": {format!("{}/made-by", group(controller)): supplier.name()}}});
        let secret = secret(namespace, &name);
        self.cluster.create(if self.dice.bool() { secret.owned_by(&supplier) } else { secret.with(marked) });
        name
    }

    /// A patch by which a thing needs a Secret in one way or another, or none.
    fn needs(&mut self, controller: usize, namespace: &str, must_be_seen: bool) -> Value {
        let way = self.dice.u8(..if must_be_seen { 6 } else { 4 });
        if way > 3 || (way == 3 && must_be_seen) || controller + 1 == CONTROLLERS {
            return json!({});
        }
        let name = self.secret(controller + 1, namespace, way != 3);
        let reference = json!({"spec": {"tokenSecretRef": {"name": name}}});
        let sign = match way {
            0 => reference,
            1 => json!({"metadata": {"annotations": {"example.com/credential": name}}}),
            2 => {
                self.cluster
                    .create(object(&format!("{}/v1", group(controller)), "Config", namespace, &name).with(reference));
                json!({"spec": {"configRef": {"name": name}}})
            }
            _ => json!({}),
        };
        sign.with(json!({"spec": {"needs": hex::encode(format!("Secret/{namespace}/{name}"))}}))
    }

    fn add_machine(&mut self, controller: usize) {
        let name = format!("soak-node-{}", self.nodes.len());
        let spec =
            json!({"spec": {"providerID": format!("cloud://{name}"), "takes": hex::encode(format!("Node/{name}"))}});
        let machine = self.add(controller, "Machine", "", spec);
        self.cluster.create(if self.dice.bool() { node(&name).owned_by(&machine) } else { node(&name) });
        self.nodes.push(name);
    }

    fn add_controller(&mut self, index: usize) {
        let (name, is_last) = (format!("soak-op{index}"), index + 1 == CONTROLLERS);
        let home = format!("{name}-system");
        self.cluster.create_namespace(&home);
        let mut placement = Placement::on(self.dice.choice(&self.nodes).unwrap());
        placement.secret = (!is_last && self.dice.bool()).then(|| self.secret(index + 1, &home, true));
        if self.dice.u8(..3) == 0 {
            self.cloud.add(&self.cluster.bind(&home, "soak-data", "Delete")[1]);
            placement.claim = Some("soak-data".into());
        }
        let rules = [writing(&group(index), &["things", "things/status", "machines", "machines/status"])];
        self.cluster.install(placement.install(&name, &[], &rules));
        for _ in 0..self.dice.usize(1..4) {
            let needs = self.needs(index, "soak-apps", false);
            self.add(index, "Thing", "soak-apps", needs);
        }
        if self.dice.bool() {
            self.add_machine(index);
        }
    }

    fn start(&self, index: usize) -> Running {
        let kinds = ["Thing", "Machine"].map(|kind| format!("{kind}.{}", group(index)));
        let cleanup = |api: &Acting, thing: &Value| {
            // In hex, so that the product cannot go by it.
            let id = |field| Some(String::from_utf8(hex::decode(thing["spec"][field].as_str()?).unwrap()).unwrap());
            let is_able = id("needs").is_none_or(|id| api.exists(&id));
            is_able && id("takes").is_none_or(|id| api.try_delete(&id).is_ok() || !api.exists(&id))
        };
        let finalizer = format!("{}/cleanup", group(index));
        let stand_in = self.cloud.controller(
            &format!("soak-op{index}"),
            &kinds.each_ref().map(String::as_str),
            &finalizer,
            cleanup,
        );
        stand_in.cleanup_takes(Duration::from_millis(200 * (CONTROLLERS - index) as u64)).start(self.cluster)
    }
}

fn play(cluster: &Cluster, supervisor: &mut Supervisor, seed: u64) {
    let mut world = World {
        cluster,
        cloud: Cloud::default(),
        dice: Rng::with_seed(seed),
        nodes: vec!["soak-fixed".into()],
        made: 0,
    };
    cluster.create_all([namespace("soak-apps"), node("soak-fixed")]);
    cluster.install(Placement::on("soak-fixed").install(DRIVER, &[], &[writing("", &["persistentvolumes"])]));
    (0..CONTROLLERS).rev().for_each(|index| world.add_controller(index));
    let _driver = world.cloud.disk_driver(DRIVER).start(cluster);
    let _controllers: Vec<_> = (0..CONTROLLERS).map(|index| world.start(index)).collect();

    let (fatal, mut writes) = (world.dice.usize(1..30), 0);
    supervisor.proxy.inject(move |call| {
        writes += usize::from(call.is_write());
        (call.is_write() && writes == fatal).then_some(Fault::Kill)
    });
    let teardown = cluster.prepare(request(&format!("soak{seed}"), &whole(cluster)));
    // Their suppliers' cleanups delete these.
    teardown.allow("Secret/*/soak-secret-*");
    teardown.allow("Node/soak-node-*");
    let status = supervisor.tear_down(&teardown, || assert_eq!(world.cloud.starved(), [""; 0], "starved"));
    assert!(status.is("Complete"), "{status:#}");
    assert_eq!((world.cloud.holds(), world.cloud.starved()), (Vec::new(), Vec::new()));
}
