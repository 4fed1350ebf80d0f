//! Which job may start next.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
};

use crate::model::{Obj, Work};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub object: Option<&'a Obj>,
    pub work: &'a Work,
    /// Of the jobs that could start, those of the lowest rank do.
    pub rank: u8,
    /// It does not run this time, and so neither does what follows it.
    pub is_held: bool,
    /// Its write was refused the last time.
    pub has_failed: bool,
}

pub struct Schedule<'s, 'a> {
    jobs: &'s BTreeMap<usize, Job<'a>>,
    blockers: Vec<u32>,
    followers: Vec<Vec<usize>>,
    ready: BinaryHeap<Reverse<(u8, usize)>>,
    left: usize,
    /// The finished jobs that had something to do.
    pub done: Vec<usize>,
}

impl<'s, 'a> Schedule<'s, 'a> {
    /// An edge counts only if both of its ends are among the jobs.
    pub fn new(jobs: &'s BTreeMap<usize, Job<'a>>, edges: &[(usize, usize)]) -> Self {
        let end = jobs.last_key_value().map_or(0, |(last, _)| last + 1);
        let (mut blockers, mut followers) = (vec![0; end], vec![Vec::new(); end]);
        for &(first, then) in edges.iter().filter(|(first, then)| jobs.contains_key(first) && jobs.contains_key(then)) {
            blockers[then] += 1;
            followers[first].push(then);
        }
        let free = jobs.iter().filter(|(number, _)| blockers[**number] == 0);
        let ready = free.map(|(&number, job)| Reverse((job.rank, number))).collect();
        Self { jobs, blockers, followers, ready, left: jobs.len(), done: Vec::new() }
    }

    pub fn next(&mut self) -> Option<(usize, Job<'a>)> {
        let Reverse((_, number)) = self.ready.pop()?;
        Some((number, self.jobs[&number]))
    }

    pub fn finish(&mut self, number: usize) {
        self.left -= 1;
        if *self.jobs[&number].work != Work::Nothing {
            self.done.push(number);
        }
        for then in std::mem::take(&mut self.followers[number]) {
            self.blockers[then] -= 1;
            if self.blockers[then] == 0 {
                self.ready.push(Reverse((self.jobs[&then].rank, then)));
            }
        }
    }

    pub fn is_complete(&self) -> bool {
        self.left == 0
    }
}

#[cfg(test)]
mod tests;
