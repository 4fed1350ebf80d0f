//! Makes an order out of edges that may contradict each other.

use std::collections::{HashMap, VecDeque};

use petgraph::{algo::kosaraju_scc, graph::DiGraph};

/// Stronger edges come first. A weaker one never closes a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Required,
    /// An owner would make its dependent again.
    Owner,
    Declared,
    Guessed,
    Tidy,
}

#[derive(Default)]
pub struct Order {
    pub edges: Vec<(usize, usize)>,
    /// The edges that were left out.
    pub dropped: Vec<(usize, usize, Strength)>,
    /// One cycle from each knot of required edges.
    pub cycles: Vec<Vec<usize>>,
}

pub fn resolve(nodes: usize, mut edges: Vec<(usize, usize, Strength)>) -> Order {
    edges.sort_unstable_by_key(|&(first, then, strength)| (strength, first, then));
    edges.dedup();
    let mut order = Order::default();
    // Most plans have no cycle at all, which one pass shows.
    let all = components(nodes, edges.iter().map(|&(first, then, _)| (first, then)));
    let (knotted, free): (Vec<_>, Vec<_>) = edges.into_iter().partition(|&(first, then, _)| all[first] == all[then]);
    for level in knotted.chunk_by(|a, b| a.2 == b.2) {
        let tried = order.edges.iter().copied().chain(level.iter().map(|&(first, then, _)| (first, then)));
        let component = components(nodes, tried);
        let (cyclic, safe): (Vec<_>, Vec<_>) =
            level.iter().copied().partition(|&(a, b, _)| component[a] == component[b]);
        if level[0].2 == Strength::Required {
            order.cycles = cycles(&cyclic, &component);
        }
        order.edges.extend(safe.into_iter().map(|(first, then, _)| (first, then)));
        order.dropped.extend(cyclic);
    }
    order.edges.extend(free.into_iter().map(|(first, then, _)| (first, then)));
    order
}

/// For each node, the number of its strongly connected component.
fn components(nodes: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
    let graph = DiGraph::<(), (), usize>::from_edges(edges);
    let mut component: Vec<_> = (0..nodes).collect();
    for members in kosaraju_scc(&graph) {
        members.iter().for_each(|member| component[member.index()] = members[0].index());
    }
    component
}

/// The shortest way round from the first node of each component.
fn cycles(edges: &[(usize, usize, Strength)], component: &[usize]) -> Vec<Vec<usize>> {
    let mut next: HashMap<usize, Vec<usize>> = HashMap::new();
    let mut starts = std::collections::BTreeMap::new();
    for &(first, then, _) in edges {
        next.entry(first).or_default().push(then);
        starts.entry(component[first]).or_insert(first);
    }
    let round_from = |start: usize| {
        let (mut came_from, mut queue) = (HashMap::new(), VecDeque::from([start]));
        while let Some(node) = queue.pop_front().filter(|_| !came_from.contains_key(&start)) {
            for &then in next.get(&node).into_iter().flatten() {
                came_from.entry(then).or_insert_with(|| {
                    queue.push_back(then);
                    node
                });
            }
        }
        let back = |node: &usize| came_from.get(node).copied().filter(|_| *node != start);
        let mut cycle: Vec<_> = std::iter::successors(came_from.get(&start).copied(), back).collect();
        cycle.reverse();
        cycle
    };
    starts.into_values().map(round_from).collect()
}
