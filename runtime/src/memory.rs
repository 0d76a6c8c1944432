//! Memory that calls share, so that no mix of requests can pass the container's limit.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) const KIB: usize = 1024;
pub(crate) const MIB: usize = 1024 * KIB;

/// A number of bytes that concurrent calls draw on.
#[derive(Debug)]
pub(crate) struct Pool {
    available: AtomicUsize,
    /// What each call may use without drawing, so that large calls cannot starve ordinary ones.
    allowance: usize,
}

impl Pool {
    pub(crate) const fn new(capacity: usize, allowance: usize) -> Self {
        Self {
            available: AtomicUsize::new(capacity),
            allowance,
        }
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
    /// Accounts for `bytes` more.
    #[inline]
    pub(crate) fn spend(&mut self, bytes: usize) -> Result<(), Exhausted> {
        if bytes > self.unspent {
            self.draw(bytes)?;
        }
        self.unspent -= bytes;
        Ok(())
    }

    #[cold]
    fn draw(&mut self, needed: usize) -> Result<(), Exhausted> {
        let amount = needed.max(self.pool.allowance);
        (self.pool.available)
            .fetch_update(Relaxed, Relaxed, |available| available.checked_sub(amount))
            .map_err(|_| Exhausted)?;
        self.drawn += amount;
        self.unspent += amount;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.drawn > 0 {
            self.pool.available.fetch_add(self.drawn, Relaxed);
        }
    }
}
