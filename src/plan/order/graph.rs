//! Makes an order out of edges that may contradict each other.

use std::collections::{BTreeMap, HashMap, VecDeque};

use petgraph::{
    acyclic::Acyclic, algo::kosaraju_scc, data::Build, graph::DiGraph, graphmap::DiGraphMap, visit::DfsPostOrder,
};

use crate::plan::step::{Edge, Priority};

#[derive(Default)]
pub struct Order {
    pub edges: Vec<(usize, usize)>,
    /// The weaker edges that would have closed a cycle.
    pub dropped: Vec<Edge>,
    /// One cycle from each group of steps whose required edges contradict each other.
    pub cycles: Vec<Vec<usize>>,
}

pub fn resolve(nodes: usize, mut edges: Vec<Edge>) -> Order {
    edges.sort_unstable();
    edges.dedup();
    // Most plans have no cycle at all, which one pass shows.
    let (_, on_cycles, free) = split_by_cycles(nodes, edges);
    let (required, weaker): (Vec<_>, Vec<_>) =
        on_cycles.into_iter().partition(|edge| edge.priority == Priority::Required);
    let (components, contradictory, required) = split_by_cycles(nodes, required);
    let (added, dropped) = add_one_by_one(required.into_iter().chain(weaker).collect());
    let edges = free.into_iter().chain(added).map(|edge| (edge.first, edge.then)).collect();
    Order { edges, dropped, cycles: shortest_cycles(&contradictory, &components) }
}

/// Each node's strongly connected component, the edges that lie on a cycle, and the others.
fn split_by_cycles(nodes: usize, edges: Vec<Edge>) -> (Vec<usize>, Vec<Edge>, Vec<Edge>) {
    let graph = DiGraph::<(), (), usize>::from_edges(edges.iter().map(|edge| (edge.first, edge.then)));
    let mut component: Vec<_> = (0..nodes).collect();
    for members in kosaraju_scc(&graph) {
        members.iter().for_each(|member| component[member.index()] = members[0].index());
    }
    let (on_cycles, others) = edges.into_iter().partition(|edge| component[edge.first] == component[edge.then]);
    (component, on_cycles, others)
}

/// The edges that fit, in the order given, and those that would close a cycle.
fn add_one_by_one(edges: Vec<Edge>) -> (Vec<Edge>, Vec<Edge>) {
    // With the nodes already in an order that most edges agree with, few additions need a search.
    let all: DiGraphMap<usize, ()> = edges.iter().map(|edge| (edge.first, edge.then)).collect();
    let (mut walk, mut finished) = (DfsPostOrder::empty(&all), Vec::new());
    for start in all.nodes() {
        walk.move_to(start);
        finished.extend(std::iter::from_fn(|| walk.next(&all)));
    }
    let mut graph = Acyclic::<DiGraph<(), ()>>::new();
    let ids: HashMap<_, _> = finished.into_iter().rev().map(|step| (step, graph.add_node(()))).collect();
    edges.into_iter().partition(|edge| graph.try_add_edge(ids[&edge.first], ids[&edge.then], ()).is_ok())
}

/// The shortest way round from the first node of each component.
fn shortest_cycles(edges: &[Edge], component: &[usize]) -> Vec<Vec<usize>> {
    let (mut next, mut starts) = (HashMap::<usize, Vec<usize>>::new(), BTreeMap::new());
    for edge in edges {
        next.entry(edge.first).or_default().push(edge.then);
        starts.entry(component[edge.first]).or_insert(edge.first);
    }
    let round_from = |start: usize| {
        let (mut came_from, mut queue) = (HashMap::new(), VecDeque::from([start]));
        while !came_from.contains_key(&start)
            && let Some(node) = queue.pop_front()
        {
            for &then in next.get(&node).into_iter().flatten() {
                came_from.entry(then).or_insert_with(|| {
                    queue.push_back(then);
                    node
                });
            }
        }
        let back = |node: &usize| if *node == start { None } else { came_from.get(node).copied() };
        let mut cycle: Vec<_> = std::iter::successors(came_from.get(&start).copied(), back).collect();
        cycle.reverse();
        cycle
    };
    starts.into_values().map(round_from).collect()
}
