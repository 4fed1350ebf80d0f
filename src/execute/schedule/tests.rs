use super::*;

fn jobs(ranks: &[(usize, u8)]) -> BTreeMap<usize, Job<'static>> {
    ranks
        .iter()
        .map(|&(number, rank)| {
            (number, Job { object: None, work: &Work::AwaitGone, rank, is_held: false, has_failed: false })
        })
        .collect()
}

fn start_all(schedule: &mut Schedule) -> Vec<usize> {
    std::iter::from_fn(|| schedule.next()).map(|(number, _)| number).collect()
}

#[test]
fn a_job_starts_only_once_all_before_it_have_finished() {
    let jobs = jobs(&[(0, 0), (1, 0), (2, 0)]);
    let mut schedule = Schedule::new(&jobs, &[(0, 2), (1, 2)]);
    assert_eq!(start_all(&mut schedule), [0, 1]);
    schedule.finish(0);
    assert!(start_all(&mut schedule).is_empty());
    schedule.finish(1);
    assert_eq!((start_all(&mut schedule), schedule.is_complete()), (vec![2], false));
    schedule.finish(2);
    assert!(schedule.is_complete());
}

#[test]
fn the_lowest_rank_starts_first() {
    assert_eq!(start_all(&mut Schedule::new(&jobs(&[(0, 1), (1, 0), (2, 1)]), &[])), [1, 0, 2]);
}

#[test]
fn an_edge_from_outside_the_jobs_holds_nothing_back() {
    assert_eq!(start_all(&mut Schedule::new(&jobs(&[(3, 0)]), &[(0, 3), (9, 3)])), [3]);
}
