//! Work that outlasts its request, such as a check. Each job belongs to the URL that shows it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;
use tokio::sync::watch;

use super::view::plain_log;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::process::{Abandon, Stream};
use crate::base::scheduler::lock;

/// How much of the end of a log a page shows.
pub(super) const SHOWN_LOG: usize = 128 << 10;
const KEPT_JOBS: usize = 100;

#[derive(Default)]
pub(super) struct Jobs {
    /// Oldest first.
    all: Mutex<Vec<Arc<Job>>>,
    /// Told when a job starts, stops or ends.
    pub changes: watch::Sender<()>,
    /// Told when a log grows.
    pub logs: watch::Sender<()>,
}

struct Job {
    page: String,
    title: String,
    started: Timestamp,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Taking this stops the job.
    wanted: Option<Abandon>,
    log: VecDeque<u8>,
    is_cut: bool,
    outcome: Option<Result<Value>>,
}

#[derive(Serialize)]
pub(super) struct Running {
    page: String,
    title: String,
}

impl Job {
    fn is_running(&self) -> bool {
        lock(&self.state).outcome.is_none()
    }
}

/// Where a job writes its log.
pub(super) struct Output {
    job: Arc<Job>,
    logs: watch::Sender<()>,
}

impl Output {
    pub fn write(&self, bytes: &[u8]) {
        let mut state = lock(&self.job.state);
        state.log.extend(bytes);
        let excess = state.log.len().saturating_sub(SHOWN_LOG);
        state.log.drain(..excess);
        state.is_cut |= excess > 0;
        self.logs.send_replace(());
    }

    pub fn sink(&self) -> impl FnMut(Stream, &[u8]) -> std::io::Result<()> {
        |_, bytes| {
            self.write(bytes);
            Ok(())
        }
    }
}

impl Jobs {
    /// Does nothing while the page's last job runs, so a second click starts no second run.
    pub fn start(
        &self,
        context: &Context,
        page: &str,
        title: String,
        work: impl FnOnce(&Context, &Output) -> Result<Value> + Send + 'static,
    ) {
        let mut all = lock(&self.all);
        if all.iter().any(|it| it.page == page && it.is_running()) {
            return;
        }
        all.retain(|it| it.page != page);
        if all.len() >= KEPT_JOBS
            && let Some(oldest) = all.iter().position(|it| !it.is_running())
        {
            all.remove(oldest);
        }
        let (context, wanted) = context.abandonable();
        let job = Arc::new(Job {
            page: page.to_owned(),
            title,
            started: context.now(),
            state: Mutex::new(State {
                wanted: Some(wanted),
                ..State::default()
            }),
        });
        all.push(Arc::clone(&job));
        let (changes, logs) = (self.changes.clone(), self.logs.clone());
        changes.send_replace(());
        // The runtime waits for such a thread before the process ends.
        tokio::task::spawn_blocking(move || {
            let output = Output { job, logs };
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&context, &output)));
            let crash = |_| {
                Err(Error::new(
                    Code::Io,
                    "Shepherd crashed; its terminal says why",
                ))
            };
            lock(&output.job.state).outcome = Some(outcome.unwrap_or_else(crash));
            changes.send_replace(());
        });
    }

    /// Gives the job's page, if there is such a job.
    pub fn stop(&self, page: &str) -> Option<String> {
        let job = self.find(page)?;
        let mut state = lock(&job.state);
        if state.outcome.is_none() {
            state.wanted = None;
        }
        self.changes.send_replace(());
        Some(job.page.clone())
    }

    pub fn running(&self) -> Vec<Running> {
        let describe = |job: &Arc<Job>| Running {
            page: job.page.clone(),
            title: job.title.clone(),
        };
        let all = lock(&self.all);
        all.iter()
            .filter(|it| it.is_running())
            .map(describe)
            .collect()
    }

    /// The page's last job, for the `job` macro.
    pub fn of(&self, page: &str) -> Option<Value> {
        let job = self.find(page)?;
        let mut state = lock(&job.state);
        let log = plain_log(state.log.make_contiguous());
        let outcome = state.outcome.as_ref();
        Some(context! {
            page,
            log,
            title => &job.title,
            started => job.started.as_second(),
            is_cut => state.is_cut,
            is_running => outcome.is_none(),
            is_stopped => state.wanted.is_none(),
            report => outcome.and_then(|it| it.clone().ok()),
            problem => Serde(outcome.and_then(|it| it.as_ref().err())),
        })
    }

    fn find(&self, page: &str) -> Option<Arc<Job>> {
        lock(&self.all).iter().find(|it| it.page == page).cloned()
    }
}
