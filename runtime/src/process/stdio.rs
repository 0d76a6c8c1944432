//! Answers reviews on standard input and output, for `kb-rs try`.
//!
//! The first line in is a JSON array of the objects that the client may read, and is answered once
//! the state is built. Each further line is a URL path, a space and a review, or else a change to
//! those objects, which is not answered. Each answer is a line of its own that starts with
//! [`RECORD_SEPARATOR`], which sets it apart from what a handler prints.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::time::Duration;

use anyhow::Context;
use http::StatusCode;
use tokio::time::Instant;

use super::idle::Workers;
use crate::admission::{Answer, Deadline, MAX_REVIEW_BYTES};
use crate::client::{self, Missing, OfflineCluster};
use crate::json;
use crate::server::Webhooks;

const RECORD_SEPARATOR: char = '\x1e';

/// Blocks its thread while it reads, so it must not run on one of the runtime's workers.
pub(super) async fn serve(webhooks: Webhooks) -> anyhow::Result<()> {
    let mut lines = io::stdin().lock().lines();
    let Some(objects) = lines.next().transpose()? else {
        return Ok(());
    };
    let objects =
        serde_json::from_str(&objects).context("the first line is not a JSON array of objects")?;
    let cluster = OfflineCluster::new(objects);
    let state = cluster.start(webhooks.new_state).await;
    // Otherwise a verdict would depend on how far a cache has got.
    let mut workers = Workers::current();
    let mut catch_up = || workers.wait_until_idle(|| cluster.has_unread_events());
    catch_up();
    let missing = cluster.take_missing();
    // If it may only have lacked an object, each answer says which.
    if state.is_err() && missing.state.is_empty() {
        return state.map(drop);
    }
    write_record(StatusCode::OK, Duration::ZERO, &missing, b"null")?;

    let routes: HashMap<_, _> = (webhooks.admission.iter())
        .map(|route| (route.path, route))
        .collect();
    for line in lines {
        let line = line?;
        if !line.starts_with('/') {
            cluster.apply(serde_json::from_str(&line).context("a line is no call or change")?);
            continue;
        }
        catch_up();
        let start = Instant::now();
        let (target, review) = line.split_once(' ').unwrap_or((&line, ""));
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let answer = match (routes.get(path), &state) {
            (None, _) => Answer::unknown_path(path),
            _ if review.len() > MAX_REVIEW_BYTES => Answer::too_large(MAX_REVIEW_BYTES),
            (_, Err(error)) => {
                Answer::turned_away(StatusCode::SERVICE_UNAVAILABLE, client::describe(error))
            }
            (Some(route), Ok(state)) => {
                let deadline = Deadline::from_query(Some(query), start);
                route.answer(review.into(), deadline, &**state).await
            }
        };
        write_record(
            answer.status,
            start.elapsed(),
            &cluster.take_missing(),
            &answer.body,
        )?;
    }
    Ok(())
}

fn write_record(
    status: StatusCode,
    taken: Duration,
    missing: &Missing,
    body: &[u8],
) -> io::Result<()> {
    let mut record = format!(
        "\n{RECORD_SEPARATOR}{{\"status\":{},\"seconds\":{},\"missing\":",
        status.as_u16(),
        taken.as_secs_f64()
    )
    .into_bytes();
    json::write(&mut record, missing);
    record.extend_from_slice(b",\"body\":");
    record.extend_from_slice(body);
    record.extend_from_slice(b"}\n");
    let mut stdout = io::stdout().lock();
    stdout.write_all(&record)?;
    stdout.flush()
}
