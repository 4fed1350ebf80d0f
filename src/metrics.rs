//! Every metric. No label holds a name from the cluster, so all are bounded.

use std::sync::LazyLock;

use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
    TextEncoder, core::Collector,
};

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| Metrics::new().expect("metric names are valid and distinct"));

pub struct Metrics {
    registry: Registry,
    pub requests: IntGaugeVec,
    pub requests_stalled: IntGauge,
    pub objects_stuck: IntGauge,
    pub objects_removed: IntCounter,
    pub phase_duration: HistogramVec,
    pub api_calls: IntCounterVec,
    pub api_errors: IntCounterVec,
    pub reconcile_duration: Histogram,
    pub leader: IntGauge,
}

impl Metrics {
    fn new() -> prometheus::Result<Self> {
        fn add<C: Collector + Clone + 'static>(to: &Registry, made: prometheus::Result<C>) -> prometheus::Result<C> {
            let collector = made?;
            to.register(Box::new(collector.clone()))?;
            Ok(collector)
        }
        let registry = Registry::new_custom(Some("teardown".into()), None)?;
        let buckets = vec![0.05, 0.15, 0.5, 1.5, 5.0, 15.0, 60.0, 120.0, 300.0, 900.0, 3600.0];
        let timing = |name, help| HistogramOpts::new(name, help).buckets(buckets.clone());
        let r = &registry;
        Ok(Self {
            requests: add(r, IntGaugeVec::new(Opts::new("requests", "Requests, by phase."), &["phase"]))?,
            requests_stalled: add(r, IntGauge::new("requests_stalled", "Unfinished requests that are stalled."))?,
            objects_stuck: add(r, IntGauge::new("objects_stuck", "Objects reported stuck, over all requests."))?,
            objects_removed: add(r, IntCounter::new("objects_removed_total", "Objects seen gone."))?,
            phase_duration: add(
                r,
                HistogramVec::new(timing("phase_duration_seconds", "Time that requests spent in a phase."), &["phase"]),
            )?,
            api_calls: add(r, IntCounterVec::new(Opts::new("api_calls_total", "Calls to the API server."), &["verb"]))?,
            api_errors: add(
                r,
                IntCounterVec::new(
                    Opts::new("api_errors_total", "Calls that failed, by HTTP code."),
                    &["verb", "code"],
                ),
            )?,
            reconcile_duration: add(
                r,
                Histogram::with_opts(timing("reconcile_duration_seconds", "Time to observe the cluster and plan.")),
            )?,
            leader: add(r, IntGauge::new("leader", "1 while this replica holds the Lease."))?,
            registry,
        })
    }

    pub fn render(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}
