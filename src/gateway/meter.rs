//! Counts and times of requests, for Prometheus. A label is always a word of our own: never a
//! caller's id, nor anything that a caller or the project wrote.

use std::time::Instant;

use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

use super::Reply;
use super::reply::canonical;

pub struct Meter {
    requests: Family<Ending, Counter>,
    durations: Family<Tool, Histogram, fn() -> Histogram>,
    audit_writes: Histogram,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Ending {
    tool: String,
    status: String,
    code: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Tool {
    tool: String,
}

impl Default for Meter {
    fn default() -> Self {
        let durations = Family::new_with_constructor(seconds as fn() -> Histogram);
        Self { requests: Family::default(), durations, audit_writes: seconds() }
    }
}

impl Meter {
    pub fn register(&self, registry: &mut Registry) {
        let help = "Requests and steps of the worker, by how they ended";
        registry.register("requests", help, self.requests.clone());
        let help = "From a request's arrival to its durable record";
        registry.register_with_unit("request", help, Unit::Seconds, self.durations.clone());
        let help = "The wait for a record to be durable";
        registry.register_with_unit("audit_write", help, Unit::Seconds, self.audit_writes.clone());
    }

    pub(super) fn count(&self, tool: &str, reply: &Reply, arrived: Instant, decided: Instant) {
        let status = canonical(&reply.status()).trim_matches('"').to_owned();
        let code = reply.refusal().map_or("", |refusal| refusal.code);
        self.requests.get_or_create(&Ending { tool: tool.into(), status, code }).inc();
        let tool = Tool { tool: tool.into() };
        self.durations.get_or_create(&tool).observe(arrived.elapsed().as_secs_f64());
        self.audit_writes.observe(decided.elapsed().as_secs_f64());
    }
}

/// From a quarter of a millisecond to two minutes.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.000_25, 2.0, 20))
}
