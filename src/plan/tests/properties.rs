//! What holds of every plan, on random object graphs.

use proptest::{collection::vec, option, prelude::*};

use super::*;
use crate::api::Reason;

const SIZE: usize = 12;

#[derive(Clone, Debug)]
pub struct Thing {
    /// Widgets and Gadgets are the target's; Secrets and Strangers are not.
    kind: &'static str,
    owner: Option<usize>,
    /// A Widget declares that it needs this one. A Gadget only has a field that ends in Ref.
    uses: Option<usize>,
    is_held: bool,
}

pub fn things() -> impl Strategy<Value = Vec<Thing>> {
    let kind = prop::sample::select(&["Widget", "Widget", "Gadget", "Secret", "Stranger"][..]);
    let thing = (kind, option::weighted(0.4, 0..SIZE), option::weighted(0.7, 0..SIZE), prop::bool::weighted(0.8));
    vec(thing.prop_map(|(kind, owner, uses, is_held)| Thing { kind, owner, uses, is_held }), SIZE)
}

fn name(index: usize) -> String {
    format!("thing-{index}")
}

impl Thing {
    fn is_target(&self) -> bool {
        ["Widget", "Gadget"].contains(&self.kind)
    }
}

pub(super) fn world(things: &[Thing]) -> World {
    let objects = things.iter().enumerate().map(|(index, thing)| {
        let api_version = match thing.kind {
            "Secret" => "v1",
            "Stranger" => "other.org/v1",
            _ => "example.com/v1",
        };
        let uses = thing.uses.map(|used| json!({"kind": things[used].kind, "name": name(used)}));
        let object = object(api_version, thing.kind, "apps", &name(index))
            .set("spec.usedRef", json!(uses))
            .set("metadata.finalizers", json!((thing.is_held && thing.is_target()).then_some([FINALIZER])));
        thing
            .owner
            .filter(|&owner| owner != index)
            .into_iter()
            .fold(object, |object, owner| object.owned_by(&name(owner)))
    });
    World::with(objects.chain([crd("example.com", "Gadget").labelled(), crd("other.org", "Stranger")])).knowing(
        json!({"kinds": [{"match": {"kinds": ["Widget"]}, "references": [{"path": "spec.usedRef", "needed": true}]}]}),
    )
}

fn owners(things: &[Thing], index: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(things[index].owner, |&owner| things[owner].owner)
        .take(SIZE)
        .filter(move |&owner| owner != index)
}

fn has_owner_cycle(things: &[Thing]) -> bool {
    (0..SIZE).any(|index| owners(things, index).any(|owner| things[owner].owner == Some(index)))
}

/// Under `Delete`: the targets, and whatever descends from one.
fn is_doomed(things: &[Thing], index: usize) -> bool {
    things[index].is_target() || owners(things, index).any(|owner| things[owner].is_target())
}

fn required(things: &[Thing], index: usize) -> Option<usize> {
    let Thing { kind, uses, is_held, .. } = things[index];
    uses.filter(|&used| kind == "Widget" && is_held && used != index && is_doomed(things, used))
}

/// The steps and their order, by what they are rather than where they stand.
pub fn meaning(plan: &Plan) -> (String, Vec<String>, Vec<String>) {
    let describe = |step: &Step| format!("{:?} {:?} {:?}", step.stage, step.work, step.object.as_ref().map(|o| &o.uid));
    let mut edges: Vec<_> =
        plan.edges.iter().map(|&(a, b)| describe(&plan.steps[a]) + &describe(&plan.steps[b])).collect();
    edges.sort();
    (plan.digest(), plan.steps.iter().map(describe).collect(), edges)
}

/// The same things, with each moved to its place in `places` and named for that.
fn renamed(things: &[Thing], places: &[usize]) -> Vec<Thing> {
    let mut renamed = things.to_vec();
    for (thing, &place) in things.iter().zip(places) {
        let [owner, uses] = [thing.owner, thing.uses].map(|other| other.map(|other| places[other]));
        renamed[place] = Thing { owner, uses, ..*thing };
    }
    renamed
}

/// What happens to one object, and in which stage.
fn treatment(plan: &Plan, name: &str) -> BTreeSet<(Stage, Action)> {
    plan.shown().filter(|(.., object)| object.name == name).map(|(step, action, _)| (step.stage, action)).collect()
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn required_edges_are_respected_or_their_cycle_is_named(things in things()) {
        let plan = world(&things).plan(&spec("deletionPolicy: Delete"));
        let needs = |index| std::iter::successors(required(&things, index), |&used| required(&things, used)).take(SIZE);
        let on_cycles: Vec<_> = (0..SIZE).filter(|&index| needs(index).any(|used| used == index)).collect();
        prop_assert!(plan.blockers.iter().all(|it| [Reason::DependencyCycle, Reason::PutBack].contains(&it.reason)));
        let cycles = || plan.blockers.iter().filter(|it| it.reason == Reason::DependencyCycle);
        for index in 0..SIZE {
            let is_named = cycles().any(|blocker| format!("{} ", blocker.message).contains(&format!("{} ", name(index))));
            prop_assert_eq!(is_named, on_cycles.contains(&index));
            if !is_named && let Some(used) = required(&things, index) {
                prop_assert!(plan.removes_in_order(&name(index), &name(used)), "{index} before {used}");
            }
        }
        prop_assert!((0..plan.steps.len()).all(|step| !plan.orders(step, step)), "a step waits for itself");
    }

    #[test]
    fn delete_takes_the_target_and_its_descendants_only(things in things()) {
        let plan = world(&things).plan(&spec("deletionPolicy: Delete"));
        for (index, thing) in things.iter().enumerate() {
            let expected = match () {
                () if thing.is_target() => vec![Action::Delete],
                () if is_doomed(&things, index) => vec![Action::Collect],
                () => vec![],
            };
            prop_assert_eq!(plan.actions_on(&name(index)), expected);
        }
        prop_assert_eq!(plan.actions_on("strangers.other.org"), []);
    }

    #[test]
    fn orphan_detaches_each_dependent_before_anything_above_it_goes(things in things()) {
        let plan = world(&things).plan(&spec("deletionPolicy: Orphan"));
        prop_assert_eq!(&plan.blockers, &[]);
        for (index, thing) in things.iter().enumerate().filter(|(_, thing)| !thing.is_target()) {
            let doomed_owners: Vec<_> = owners(&things, index).take_while(|&owner| things[owner].is_target()).collect();
            let is_attached = thing.owner.is_some_and(|owner| things[owner].is_target());
            prop_assert_eq!(plan.actions_on(&name(index)), if is_attached { vec![Action::Detach] } else { vec![] });
            for owner in doomed_owners {
                let detach = plan.step_of(&name(index), |_| true).unwrap();
                prop_assert!(plan.orders(detach, plan.step_of(&name(owner), Action::removes).unwrap()));
            }
        }
    }

    #[test]
    fn the_plan_does_not_depend_on_names(things in things(), seed: u64, policy in "Orphan|Delete") {
        let (mut places, spec) = (Vec::from_iter(0..SIZE), spec(&format!("deletionPolicy: {policy}")));
        fastrand::Rng::with_seed(seed).shuffle(&mut places);
        let (plan, other) = (world(&things).plan(&spec), world(&renamed(&things, &places)).plan(&spec));
        prop_assert_eq!(plan.blockers.len(), other.blockers.len());
        for (index, &place) in places.iter().enumerate() {
            prop_assert_eq!(treatment(&plan, &name(index)), treatment(&other, &name(place)));
        }
        // Which reference of a cycle gives way is arbitrary.
        if !plan.blockers.is_empty() || plan.warnings.iter().any(|it| it.contains("cycle")) || has_owner_cycle(&things) {
            return Ok(());
        }
        let going: Vec<_> = (0..SIZE).filter(|&index| plan.step_of(&name(index), Action::removes).is_some()).collect();
        for (&first, &then) in going.iter().flat_map(|first| going.iter().map(move |then| (first, then))) {
            let in_other = other.removes_in_order(&name(places[first]), &name(places[then]));
            prop_assert_eq!(plan.removes_in_order(&name(first), &name(then)), in_other, "{} before {}", first, then);
        }
    }

    #[test]
    fn the_digest_ignores_status_and_notices_an_object(things in things(), policy in "Orphan|Delete") {
        let (mut world, spec) = (world(&things), spec(&format!("deletionPolicy: {policy}")));
        let digest = world.plan(&spec).digest();
        for index in 0..SIZE {
            world.edit(&name(index), |thing| thing.set("status.ready", json!(true)).set("metadata.resourceVersion", json!("2")));
        }
        world.objects.push(object("v1", "Pod", "system", "new-pod").owned_by("controller"));
        prop_assert_eq!(&world.plan(&spec).digest(), &digest);
        world.objects.push(widget("one-more"));
        prop_assert_ne!(world.plan(&spec).digest(), digest);
    }
}
