//! The project's side of [`protocol`]: answers reviews on standard input and output.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{process, thread};

use anyhow::{anyhow, bail};
use tokio::time::{Instant, timeout};

use super::idle::until_idle;
use super::{OfflineCluster, Source};
use crate::admission::{Answer, Deadline, MAX_REVIEW_BYTES, Route};
use crate::client;
use crate::handler::NewState;
use crate::policy::PolicyStore;
use crate::shared::protocol::{self, Found, Order, Read, Report};

const LONGEST_CATCH_UP: Duration = Duration::from_secs(10);

/// The `kb-rs` command, as the source of objects.
struct Peer {
    found: Mutex<mpsc::Receiver<Found>>,
    /// Whether a task may have work to do because of a read or a change.
    is_stirred: AtomicBool,
    /// Once set, nothing is waited for, so that an endless task costs only one wait.
    is_lagging: AtomicBool,
}

impl Source for Peer {
    /// Blocks, so that a task that waits for objects never seems to be idle.
    fn read(&self, read: Read) -> Found {
        let found = self.found.lock().expect("no holder panics");
        self.is_stirred.store(true, SeqCst);
        send(&Report::Read(read), b"");
        found.recv().unwrap_or_default()
    }

    fn refused(&self, request: String) {
        send(&Report::Unanswerable(request), b"");
    }
}

impl Peer {
    /// Otherwise a verdict would depend on how far a cache has got.
    async fn let_tasks_catch_up(&self) {
        if self.is_stirred.swap(false, SeqCst) {
            self.wait_for(until_idle()).await;
        }
    }

    async fn wait_for(&self, tasks: impl Future<Output = ()>) {
        if !self.is_lagging.load(SeqCst) && timeout(LONGEST_CATCH_UP, tasks).await.is_err() {
            self.is_lagging.store(true, SeqCst);
            send(&Report::Lagging, b"");
        }
    }
}

/// Blocks its thread while it waits for orders, so it must not run on the runtime's worker.
pub(crate) async fn serve(
    routes: &[Route],
    store: &PolicyStore,
    new_state: NewState,
) -> anyhow::Result<()> {
    let (orders, found) = listen();
    let peer = Arc::new(Peer {
        found: Mutex::new(found),
        is_stirred: true.into(),
        is_lagging: false.into(),
    });
    let cluster = OfflineCluster::new(peer.clone());
    let (Order::Start { namespace, policy }, _) = orders.recv()?? else {
        bail!("the first order is not to start");
    };
    (store.load(&policy)).map_err(|mistake| anyhow!("the policy's line {mistake}"))?;
    let state = cluster.start(&namespace, new_state).await;
    let state = state.map_err(|error| client::describe(&error));
    peer.let_tasks_catch_up().await;
    send(
        &Report::Started(state.as_ref().map(drop).map_err(String::clone)),
        b"",
    );

    let routes: HashMap<_, _> = routes.iter().map(|route| (route.path, route)).collect();
    for order in orders {
        match (order?, &state) {
            ((Order::Changed(change), _), _) => {
                peer.wait_for(cluster.announce(change)).await;
                peer.is_stirred.store(true, SeqCst);
            }
            ((Order::Call { path, query }, review), Ok(state)) => {
                peer.let_tasks_catch_up().await;
                let start = Instant::now();
                let answer = match routes.get(&*path) {
                    None => Answer::unknown_path(&path),
                    _ if review.len() > MAX_REVIEW_BYTES => Answer::too_large(MAX_REVIEW_BYTES),
                    Some(route) => {
                        let deadline = Deadline::from_query(Some(&query), start);
                        route.answer(review, deadline, state).await
                    }
                };
                let (status, seconds) = (answer.status.as_u16(), start.elapsed().as_secs_f64());
                // A watch that the handler started must be in place before the next change.
                peer.let_tasks_catch_up().await;
                send(&Report::Answered { status, seconds }, &answer.body());
            }
            _ => bail!("an order came out of turn"),
        }
    }
    Ok(())
}

type Orders = mpsc::Receiver<serde_json::Result<(Order, Vec<u8>)>>;

/// Reads standard input on a thread of its own, which ends the process when `kb-rs` has gone,
/// whatever a handler is doing.
fn listen() -> (Orders, mpsc::Receiver<Found>) {
    let ((order_sender, orders), (found_sender, found)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || {
        let lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
        for order in lines.filter_map(|line| protocol::parse(&line)) {
            match order {
                Ok((Order::Found(objects), _)) => _ = found_sender.send(objects),
                other => _ = order_sender.send(other),
            }
        }
        process::exit(0)
    });
    (orders, found)
}

fn send(report: &Report, payload: &[u8]) {
    let mut stdout = io::stdout().lock();
    // If `kb-rs` has gone, the end of its input is about to end this process.
    _ = protocol::write(&mut stdout, report, payload).and_then(|()| stdout.flush());
}
