//! Adds edges between objects, rather than between steps.

use std::collections::{BTreeMap, HashMap, HashSet, hash_map::Entry};

use crate::{
    api::Phase,
    index::Node,
    plan::{
        decide::Fates,
        step::{Priority, Stage, Step, Steps},
    },
};

pub struct Linker<'a> {
    pub steps: Steps<'a>,
    /// For each object that is taken along, the one whose deletion sets that off.
    triggers: HashMap<Node<'a>, Node<'a>>,
}

impl<'a> Linker<'a> {
    pub fn new(fates: &Fates<'a>, steps: Steps<'a>) -> Self {
        let mut triggers = HashMap::new();
        for (node, _) in fates.all_going().filter(|(_, going)| going.taken_by.is_some()) {
            let (mut chain, mut top) = (HashSet::new(), node);
            while let Some(cause) = fates.taken_by(top)
                && chain.insert(top)
            {
                top = triggers.get(&cause).copied().unwrap_or(cause);
            }
            triggers.extend(chain.into_iter().map(|taken| (taken, top)));
        }
        Self { steps, triggers }
    }

    /// The object whose deletion removes this one, which for most is itself.
    pub fn trigger(&self, node: Node<'a>) -> Node<'a> {
        self.triggers.get(&node).copied().unwrap_or(node)
    }

    pub fn removal(&self, node: Node<'a>) -> Option<&Step> {
        Some(&self.steps.list[*self.steps.removal_of.get(&node)?])
    }

    /// The step that removes `first` is done before the one that removes `then`, whatever else takes either.
    pub fn link_removals(&mut self, first: Node<'a>, then: Node<'a>, priority: Priority) {
        if let (Some(&first), Some(&then)) = (self.steps.removal_of.get(&first), self.steps.removal_of.get(&then)) {
            self.steps.link(first, then, priority);
        }
    }

    /// `first` is gone before `then` starts to go, whoever sets that off.
    pub fn before(&mut self, first: Node<'a>, then: Node<'a>, priority: Priority) {
        if first != then
            && let Some(&step) = self.steps.removal_of.get(&first)
        {
            self.precede(step, then, priority, Some(self.trigger(first)));
        }
    }

    /// The same for many objects of the `Finalize` stage.
    pub fn all_before(&mut self, first: &[Node<'a>], then: impl IntoIterator<Item = Node<'a>>, priority: Priority) {
        let gate = self.steps.add(Step::gate((Stage::Finalize, Phase::DeletingResources)));
        for node in first {
            self.steps.link(self.steps.removal_of[node], gate, Priority::Required);
        }
        then.into_iter().for_each(|then| self.precede(gate, then, priority, None));
    }

    /// Within each group of steps, those of one tier wait for all of the lower ones. A step that must wait for
    /// another is first raised to that one's tier.
    pub fn in_tiers<T: Copy + Ord>(&mut self, groups: &[Vec<(usize, T)>]) {
        let mut later: HashMap<_, Vec<_>> = HashMap::new();
        self.steps.edges.iter().for_each(|edge| later.entry(edge.first).or_default().push(edge.then));
        let mut pending: Vec<_> = groups.concat();
        pending.sort_by_key(|&(_, tier)| tier);
        let mut tiers = HashMap::new();
        // The highest come first, so each step is reached once.
        while let Some((step, tier)) = pending.pop() {
            if let Entry::Vacant(entry) = tiers.entry(step) {
                entry.insert(tier);
                pending.extend(later.get(&step).into_iter().flatten().map(|&then| (then, tier)));
            }
        }
        for group in groups {
            let (mut by_tier, mut earlier) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
            group.iter().for_each(|(step, _)| by_tier.entry(tiers[step]).or_default().push(*step));
            for steps in by_tier.into_values() {
                let waiting: Vec<_> = steps.iter().copied().filter(|&step| !self.is_under_way(step)).collect();
                self.steps.barrier(&earlier, &waiting, Priority::Tidy);
                earlier.extend(steps);
            }
        }
    }

    /// Such a deletion waits for nothing, and may need forcing meanwhile.
    pub fn is_under_way(&self, step: usize) -> bool {
        self.steps.list[step].object.as_ref().is_some_and(|object| object.is_terminating())
    }

    fn precede(&mut self, step: usize, then: Node<'a>, priority: Priority, own_trigger: Option<Node<'a>>) {
        let trigger = self.trigger(then);
        if trigger != then && Some(trigger) != own_trigger {
            self.hold_back(step, trigger, priority.max(Priority::Declared));
        }
        self.hold_back(step, then, priority);
    }

    fn hold_back(&mut self, step: usize, node: Node<'a>, priority: Priority) {
        // A deletion that is under way waits for nothing, and may need forcing meanwhile.
        if !node.is_terminating()
            && let Some(&later) = self.steps.removal_of.get(&node)
        {
            self.steps.link(step, later, priority);
        }
    }
}
