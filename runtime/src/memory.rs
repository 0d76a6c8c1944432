//! Memory that calls share, so that no mix of requests can pass the container's limit.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) const KIB: usize = 1024;
pub(crate) const MIB: usize = 1024 * KIB;

/// The scaffold's limit, for which each pool's size is stated.
const USUAL_LIMIT_MIB: usize = 512;
/// A container's own limit in bytes, or `max`.
const CGROUP_LIMIT_FILE: &str = "/sys/fs/cgroup/memory.max";

static LIMIT_MIB: AtomicUsize = AtomicUsize::new(USUAL_LIMIT_MIB);

/// Sizes every pool in proportion to `limit_mib`, or else to the container's limit if it has one.
pub(crate) fn size_pools(limit_mib: Option<usize>) {
    let of_container = || {
        let bytes = std::fs::read_to_string(CGROUP_LIMIT_FILE).ok()?;
        Some(bytes.trim().parse::<usize>().ok()? / MIB)
    };
    if let Some(limit_mib) = limit_mib.or_else(of_container) {
        LIMIT_MIB.store(limit_mib, Relaxed);
    }
}

/// A number of bytes that concurrent calls draw on.
#[derive(Debug)]
pub(crate) struct Pool {
    usual_capacity: usize,
    drawn: AtomicUsize,
    /// What each call may use without drawing, so that large calls cannot starve ordinary ones.
    allowance: usize,
}

impl Pool {
    /// `usual_capacity` is its size under a memory limit of 512 MiB.
    pub(crate) const fn new(usual_capacity: usize, allowance: usize) -> Self {
        Self {
            usual_capacity,
            drawn: AtomicUsize::new(0),
            allowance,
        }
    }

    pub(crate) fn capacity(&self) -> usize {
        (self.usual_capacity / USUAL_LIMIT_MIB).saturating_mul(LIMIT_MIB.load(Relaxed))
    }

    /// Opens an account for one call.
    pub(crate) fn reservation(&'static self) -> Reservation {
        Reservation {
            pool: self,
            unspent: self.allowance,
            drawn: 0,
        }
    }
}

/// One call's share of a [`Pool`], given back when dropped.
#[derive(Debug)]
pub(crate) struct Reservation {
    pool: &'static Pool,
    unspent: usize,
    drawn: usize,
}

/// The pool has too little left.
#[derive(Debug)]
pub(crate) struct Exhausted;

impl Reservation {
    /// The most that it could draw, were it alone.
    #[cfg(feature = "conversion")]
    pub(crate) fn ceiling(&self) -> usize {
        self.pool.capacity()
    }

    /// Accounts for `bytes` more.
    #[inline]
    pub(crate) fn spend(&mut self, bytes: usize) -> Result<(), Exhausted> {
        if bytes > self.unspent {
            self.draw(bytes - self.unspent)?;
        }
        self.unspent -= bytes;
        Ok(())
    }

    #[cold]
    fn draw(&mut self, needed: usize) -> Result<(), Exhausted> {
        let (amount, capacity) = (needed.max(self.pool.allowance), self.pool.capacity());
        let with_amount = |drawn: usize| drawn.checked_add(amount).filter(|sum| *sum <= capacity);
        if (self.pool.drawn.fetch_update(Relaxed, Relaxed, with_amount)).is_err() {
            _ = USAGE.try_with(|usage| {
                let would_fit_alone = with_amount(usage.drawn.get()).is_some();
                usage.was_crowded_out.set(would_fit_alone);
            });
            return Err(Exhausted);
        }
        _ = USAGE.try_with(|usage| usage.drawn.update(|drawn| drawn + amount));
        self.drawn += amount;
        self.unspent += amount;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.drawn > 0 {
            self.pool.drawn.fetch_sub(self.drawn, Relaxed);
            _ = USAGE.try_with(|usage| usage.drawn.update(|all| all.saturating_sub(self.drawn)));
        }
    }
}

tokio::task_local! {
    static USAGE: Usage;
}

/// What all of one call's reservations come to.
#[derive(Default)]
struct Usage {
    drawn: Cell<usize>,
    was_crowded_out: Cell<bool>,
}

/// Runs `call`, which draws on one pool, and says whether it lacked memory only because of other
/// calls. Its result cannot tell, since a handler may wrap or ignore the error.
pub(crate) fn noting_crowding<T>(
    call: impl Future<Output = T> + Unpin,
) -> impl Future<Output = (T, bool)> {
    USAGE.scope(Usage::default(), async {
        (call.await, USAGE.with(|usage| usage.was_crowded_out.get()))
    })
}
