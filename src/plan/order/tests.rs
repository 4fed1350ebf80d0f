use super::{Edge, Findings, Priority::*, *};
use crate::plan::{disposal, pause, tests::*};

fn resolve(edges: &[(usize, usize, Priority)]) -> graph::Order {
    let mut order =
        graph::resolve(6, edges.iter().map(|&(first, then, priority)| Edge { priority, first, then }).collect());
    order.edges.sort_unstable();
    order
}

#[test]
fn a_weak_cycle_loses_one_edge_and_not_all() {
    let order = resolve(&[(0, 1, Guessed), (1, 2, Guessed), (2, 0, Guessed), (3, 4, Guessed)]);
    assert_eq!((order.edges.len(), order.dropped.len(), order.cycles.len()), (3, 1, 0));
    assert!(order.edges.contains(&(3, 4)));
}

#[test]
fn the_weakest_edge_of_a_cycle_gives_way() {
    let order = resolve(&[(0, 1, Guessed), (1, 2, Required), (2, 3, Declared), (3, 0, Owner)]);
    assert_eq!(order.edges, [(1, 2), (2, 3), (3, 0)]);
    assert_eq!(order.dropped, [Edge { priority: Guessed, first: 0, then: 1 }]);
}

#[test]
fn each_required_cycle_is_reported_without_the_steps_that_only_lead_to_it() {
    let required =
        [(0, 1), (1, 0), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3)].map(|(first, then)| (first, then, Required));
    let mut order = resolve(&required);
    order.cycles.iter_mut().for_each(|cycle| cycle.sort_unstable());
    order.cycles.sort();
    assert_eq!(order.cycles, [vec![0, 1], vec![3, 4, 5]]);
    assert_eq!(order.edges, [(2, 0), (2, 3)]);
}

/// The blockers of a plan whose one edge runs from a step of the first stage to one of the second.
fn blocked_across(stages: [Stage; 2], priority: Priority) -> String {
    World::with([widget("a"), widget("b")]).with_fates(&orphan(""), |fates| {
        let (mut steps, mut findings) = (Steps::default(), Findings::default());
        for (uid, stage) in ["a", "b"].into_iter().zip(stages) {
            let object = fates.index.by_uid(uid).unwrap().object;
            steps.add(Step::on(object, (stage, Phase::DeletingResources), Work::AwaitGone));
        }
        steps.link(0, 1, priority);
        let disposals = disposal::choose(fates, &pause::pause(fates, &mut findings));
        assert_eq!(order(fates, &disposals, steps, &mut findings).edges, []);
        reasons(&findings.blockers)
    })
}

#[test]
fn an_edge_against_the_order_of_stages_blocks_only_if_it_is_required() {
    assert_eq!(blocked_across([Stage::Remove, Stage::Finalize], Required), "DependencyCycle a");
    assert_eq!(blocked_across([Stage::Remove, Stage::Finalize], Guessed), "");
    assert_eq!(blocked_across([Stage::Finalize, Stage::Remove], Required), "");
}

#[test]
fn a_guessed_reference_that_gives_way_is_warned_of() {
    let uses = |name, other: &str| widget(name).set("spec.widgetRef.name", other.into());
    let plan = World::with([uses("a", "b"), uses("b", "a")]).plan(&delete(""));
    assert_eq!(plan.blockers, []);
    assert!(plan.warnings[0].starts_with("1 reference would close a cycle"));
}
