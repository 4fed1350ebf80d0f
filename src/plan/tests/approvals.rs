//! A digest that changes voids the approvals that users have committed, so each change shows here.

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};

use super::{
    properties::{things, world},
    shapes::{listing, small_operator},
    *,
};

const POLICIES: [&str; 5] = [
    "deletionPolicy: Orphan",
    "deletionPolicy: Delete",
    "deletionPolicy: Orphan\ncrdPolicy: Keep",
    "deletionPolicy: Delete\nnamespacePolicy: Delete",
    "deletionPolicy: Delete\norphan: [{kind: Widget, namespace: apps}]",
];

#[test]
fn the_plans_for_a_small_operator_keep_their_digests() {
    let plans = POLICIES.map(|policy| {
        let plan = small_operator().plan(&spec(policy));
        format!("{policy}\n{}\n{}", plan.digest(), listing(&plan))
    });
    insta::assert_snapshot!(plans.join("\n"));
}

#[test]
fn the_plans_for_random_clusters_keep_their_digests() {
    let mut runner = TestRunner::new(crate::seeded(1));
    let mut lines = String::new();
    for _ in 0..40 {
        let world = world(&things().new_tree(&mut runner).unwrap().current());
        lines += &POLICIES.map(|policy| world.plan(&spec(policy)).digest()[7..19].to_owned()).join(" ");
        lines += "\n";
    }
    insta::assert_snapshot!(lines);
}
