//! The shapes of handler functions.
//!
//! Each trait has a lifetime parameter so that a bound can say that the function's future, which
//! borrows the arguments, is `Send`. `AsyncFn` cannot say that.

use super::{Request, Verdict};

/// An `async fn(&mut T, &Request<T>, &S) -> Verdict`.
#[diagnostic::on_unimplemented(
    message = "this function is not a mutating handler",
    note = "its signature must be `async fn(object: &mut T, request: &Request<T>, state: &State) -> Verdict`"
)]
pub trait Mutator<'a, T: 'a, S: 'a>: Copy + Send + Sync + 'static {
    /// What the function returns.
    type Future: Future<Output = Verdict> + Send;

    /// Calls the function.
    fn call(self, object: &'a mut T, request: &'a Request<T>, state: &'a S) -> Self::Future;
}

impl<'a, T: 'a, S: 'a, F, Fut> Mutator<'a, T, S> for F
where
    F: Fn(&'a mut T, &'a Request<T>, &'a S) -> Fut + Copy + Send + Sync + 'static,
    Fut: Future<Output = Verdict> + Send,
{
    type Future = Fut;

    fn call(self, object: &'a mut T, request: &'a Request<T>, state: &'a S) -> Self::Future {
        self(object, request, state)
    }
}

/// An `async fn(&T, &Request<T>, &S) -> Verdict`.
#[diagnostic::on_unimplemented(
    message = "this function is not a validating handler",
    note = "its signature must be `async fn(object: &T, request: &Request<T>, state: &State) -> Verdict`"
)]
pub trait Validator<'a, T: 'a, S: 'a>: Copy + Send + Sync + 'static {
    /// What the function returns.
    type Future: Future<Output = Verdict> + Send;

    /// Calls the function.
    fn call(self, object: &'a T, request: &'a Request<T>, state: &'a S) -> Self::Future;
}

impl<'a, T: 'a, S: 'a, F, Fut> Validator<'a, T, S> for F
where
    F: Fn(&'a T, &'a Request<T>, &'a S) -> Fut + Copy + Send + Sync + 'static,
    Fut: Future<Output = Verdict> + Send,
{
    type Future = Fut;

    fn call(self, object: &'a T, request: &'a Request<T>, state: &'a S) -> Self::Future {
        self(object, request, state)
    }
}
