//! Tells each open page what has changed. The events carry no facts.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::sse::{Event, Sse};
use futures_util::{Stream, stream};
use tokio::time::sleep;

use super::visit::Site;

/// A page that misses a few of these says that the server has gone.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// Changes within this time make one event.
const PAUSE: Duration = Duration::from_millis(120);

pub(super) async fn stream(
    State(site): State<Arc<Site>>,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let mut board = site.live.subscribe();
    // The page was rendered before it could listen.
    board.mark_changed();
    let sources = (
        board,
        site.jobs.changes.subscribe(),
        site.jobs.logs.subscribe(),
    );
    Sse::new(stream::unfold(sources, |mut sources| async {
        sleep(PAUSE).await;
        let (board, jobs, logs) = &mut sources;
        let what = tokio::select! {
            changed = board.changed() => changed.map(|()| "board").ok()?,
            changed = jobs.changed() => changed.map(|()| "jobs").ok()?,
            changed = logs.changed() => changed.map(|()| "log").ok()?,
            () = sleep(HEARTBEAT) => "nothing",
        };
        Some((Ok(Event::default().data(what)), sources))
    }))
}
