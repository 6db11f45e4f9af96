//! How much one of a service's callers may ask, so that it neither starves the others nor fills
//! the audit log.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::gateway::{Refusal, Status};
use crate::project::Traffic;

/// The log keeps each request's text, so a call counts once more for each of these that it fills.
const BYTES_PER_CALL: usize = 4 << 10;
/// For handshakes, listings and notices, beyond two requests for each call.
const SPARE_REQUESTS: u32 = 600;

pub struct Allowance {
    pub traffic: Traffic,
    calls: DefaultDirectRateLimiter,
    /// HTTP requests of every kind, since even one that is no call takes parsing.
    requests: DefaultDirectRateLimiter,
    reports: DefaultDirectRateLimiter,
    /// For calls that run or wait.
    places: Arc<Semaphore>,
    running: Arc<Semaphore>,
}

/// Why a call was turned away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Throttled {
    /// It would pass after this long.
    Rate(Duration),
    /// It would never pass.
    Size,
    OwnQueue,
    Queue,
}

impl Allowance {
    pub fn new(traffic: Traffic) -> Self {
        let semaphore = |permits| Arc::new(Semaphore::new(permits));
        Self {
            calls: per_minute(traffic.calls_per_minute),
            requests: per_minute(2 * traffic.calls_per_minute + SPARE_REQUESTS),
            reports: per_minute(1),
            places: semaphore(traffic.concurrent_calls + traffic.queued_calls),
            running: semaphore(traffic.concurrent_calls),
            traffic,
        }
    }

    /// Counts a request's head, or else a body of so many bytes. Fails with the time to wait.
    pub fn charge_request(&self, body: Option<usize>) -> Result<(), Duration> {
        let cost = body.map_or(1, |bytes| (bytes / BYTES_PER_CALL).min(SPARE_REQUESTS as usize));
        match charge(&self.requests, cost) {
            Err(Throttled::Rate(wait)) => Err(wait),
            _ => Ok(()),
        }
    }

    /// Counts a call, and gives it a place until the permit is dropped.
    pub fn admit(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Throttled> {
        let place = Arc::clone(&self.places).try_acquire_owned().or(Err(Throttled::OwnQueue))?;
        charge(&self.calls, 1 + bytes / BYTES_PER_CALL).map(|()| place)
    }

    /// Waits until the caller may run one more call.
    pub async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.running).acquire_owned().await.ok()
    }

    pub fn has_turn(&self) -> bool {
        self.running.available_permits() > 0
    }

    pub fn is_idle(&self) -> bool {
        self.running.available_permits() == self.traffic.concurrent_calls
    }

    /// True once a minute at most, or the reports of a flood would fill the log in its place.
    pub fn is_worth_reporting(&self) -> bool {
        self.reports.check().is_ok()
    }
}

fn per_minute(cells: u32) -> DefaultDirectRateLimiter {
    RateLimiter::direct(Quota::per_minute(NonZeroU32::new(cells).unwrap_or(NonZeroU32::MIN)))
}

fn charge(limiter: &DefaultDirectRateLimiter, cost: usize) -> Result<(), Throttled> {
    let Some(cost) = NonZeroU32::new(cost.try_into().unwrap_or(u32::MAX)) else { return Ok(()) };
    let outcome = limiter.check_n(cost).or(Err(Throttled::Size))?;
    outcome.map_err(|until| Throttled::Rate(until.wait_time_from(limiter.clock().now())))
}

impl From<Throttled> for Refusal {
    fn from(cause: Throttled) -> Self {
        let later = |code, hint: &str| Self::new(Status::Unavailable, "too_many_calls", code, hint);
        match cause {
            Throttled::Rate(wait) => {
                let seconds = wait.as_secs() + 1;
                later("rate_limited", &format!("you are over your rate; try again in {seconds} s"))
            }
            Throttled::Size => Self::invalid_request(
                "request_too_large",
                "the call is larger than all that you may send in a minute",
            ),
            Throttled::OwnQueue => {
                later("concurrency_limited", "too many of your calls are waiting; let them end")
            }
            Throttled::Queue => later("queue_full", "the service is busy; let your calls end"),
        }
    }
}
