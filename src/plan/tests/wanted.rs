//! The planner starts from metadata, and says what else must be read.

use super::{properties::meaning, *};

/// An observer that has read every object's metadata, and beyond that only what it was asked for.
#[derive(Default)]
struct Reader {
    rounds: Vec<Wanted>,
}

impl Reader {
    fn has_read(&self, object: &Object) -> bool {
        let asks = |it: &Wanted| it.bodies.contains_key(&object.uid) || it.definitions.contains_key(&object.name);
        self.rounds.iter().any(asks)
    }

    fn snapshot(&self, world: &World) -> Snapshot {
        let (mut whole, mut snapshot) = (world.snapshot(), Snapshot::default());
        for Listing { kind, objects, .. } in whole.listings() {
            let by_definition = self.rounds.iter().any(|it| it.definitions.contains_key(&kind.resource()));
            let as_read = |object: &Arc<Object>| {
                let body = if self.has_read(object) { object.body.clone() } else { None };
                Arc::new(Object { body, ..Object::clone(object) })
            };
            let objects = objects.iter().map(as_read).collect();
            snapshot.insert(Listing { kind: kind.clone(), objects, by_definition, ..Listing::default() });
        }
        let records = self.rounds.iter().flat_map(|it| &it.releases);
        snapshot.releases = records.filter_map(|record| whole.releases.remove_entry(&record.uid)).collect();
        snapshot
    }

    fn plan(&mut self, world: &World, spec: &str) -> Plan {
        loop {
            match world.with_input(spec, |input| plan(&self.snapshot(world), input)) {
                Ok(plan) => return plan,
                Err(wanted) => self.rounds.push(wanted),
            }
            assert!(self.rounds.len() <= 6, "{spec} still wants {:?}", self.rounds.last());
        }
    }
}

fn assert_converges(world: &World, spec: &str) {
    let (plan, expected) = (Reader::default().plan(world, spec), world.plan(spec));
    assert_eq!(meaning(&plan), meaning(&expected), "{spec}");
    assert_eq!(plan.summary(), expected.summary(), "{spec}");
    assert!(plan.unsaved.iter().all(|it| !it.with_body || it.object.body.is_some()), "{spec} would save no body");
}

#[test]
fn reading_what_is_asked_for_leads_to_the_plan_that_all_bodies_give() {
    let world = shapes::small_operator()
        .and([backend(), webhooks(&["backend"]), pod("system", "pod").owned_by("controller")])
        .edited(WIDGETS, |it| converting(it).set("status.storedVersions", json!(["v0", "v1"])));
    for spec in [
        orphan(""),
        orphan("crdPolicy: Keep"),
        delete("namespacePolicy: Delete"),
        delete_except("db"),
        only_db("Delete"),
    ] {
        assert_converges(&world, &spec);
    }
}

#[test]
fn a_blocker_that_only_bodies_show_is_not_missed() {
    let world = World::with([deployment("apps", "outsider")]).and(right("apps", "example.com", "widgets/status"));
    assert_eq!(reasons(&Reader::default().plan(&world, &orphan("")).blockers), "SharedCRD widgets.example.com");
}

#[test]
fn a_helm_release_is_planned_from_its_decoded_records() {
    let listed = [crd("example.com", "Widget"), deployment("system", "controller")];
    let world = World::with([helm_record(1, "deployed", &listed.each_ref(), Value::Null), widget("db")]);
    let spec = "target: {installNamespace: system, helmRelease: {name: operator}}";
    assert_eq!(world.plan(spec).actions_on("db"), [Action::Orphan]);
    assert_converges(&world, spec);
}

#[test]
fn a_teardown_that_has_begun_resumes_from_metadata() {
    assert_converges(&after_the_stop(World::with([])).and([widget("late")]), &delete(""));
}

#[test]
fn the_targets_definitions_are_asked_for_first_and_alone() {
    let (world, mut reader) = (World::with(stranger("apps", "far")).and([widget("db")]), Reader::default());
    let from_crds = world.with_input(&orphan(""), |input| crds_to_read(&reader.snapshot(&world), input));
    assert_eq!(Vec::from_iter(from_crds.definitions.keys()), [WIDGETS]);
    reader.plan(&world, &orphan(""));
    assert_eq!(Vec::from_iter(reader.rounds[0].definitions.keys()), [WIDGETS]);
    assert!(reader.rounds[0].bodies.keys().all(|uid| &**uid == WIDGETS));
    assert!(reader.rounds[1..].iter().all(|wanted| wanted.definitions.is_empty()));
}

#[test]
fn a_secret_outside_the_plan_is_never_read() {
    let (world, mut reader) =
        (World::with([secret("system", "ours").labelled(), secret("system", "theirs")]), Reader::default());
    reader.plan(&world, &delete(""));
    assert_eq!(["ours", "theirs"].map(|uid| reader.rounds.iter().any(|it| it.bodies.contains_key(uid))), [true, false]);
}
