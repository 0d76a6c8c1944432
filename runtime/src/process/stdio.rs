//! Answers reviews on standard input and output, for `kb-rs try`.
//!
//! The first line in is a JSON array of the objects that the client may read. Each further line
//! is a URL path, a space and a review. Each answer is a line of its own that starts with
//! [`RECORD_SEPARATOR`], which sets it apart from anything that a handler prints.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};

use anyhow::Context;
use http::StatusCode;
use tokio::time::Instant;

use crate::admission::{Answer, Deadline, MAX_REVIEW_BYTES};
use crate::client::OfflineCluster;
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
    let cluster = OfflineCluster::new(objects)?;
    let state = cluster.start(webhooks.new_state).await?;
    let routes: HashMap<_, _> = webhooks
        .admission
        .iter()
        .map(|route| (route.path, route))
        .collect();

    for line in lines {
        let line = line?;
        let (target, review) = line.split_once(' ').unwrap_or((&line, ""));
        let (path, query) = target
            .split_once('?')
            .map_or((target, None), |(path, query)| (path, Some(query)));
        let answer = match routes.get(path) {
            None => Answer::turned_away(
                StatusCode::NOT_FOUND,
                format!("no webhook has the path {path}"),
            ),
            Some(_) if review.len() > MAX_REVIEW_BYTES => Answer::too_large(MAX_REVIEW_BYTES),
            Some(route) => {
                route
                    .answer(
                        review.into(),
                        Deadline::from_query(query, Instant::now()),
                        &*state,
                    )
                    .await
            }
        };
        write_record(answer.status, &cluster.take_missing(), &answer.body)?;
    }
    Ok(())
}

fn write_record(status: StatusCode, missing: &[String], body: &[u8]) -> io::Result<()> {
    let mut record = format!(
        "\n{RECORD_SEPARATOR}{{\"status\":{},\"missing\":",
        status.as_u16()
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
