//! Deadlines and signals.
//!
//! A signal only sets a flag. Every wait and every long loop polls the flag and returns an error,
//! so the ordinary destructors end the children and delete the scratch files.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use signal_hook::SigId;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

use crate::base::error::{Code, Error, Result};
use crate::base::scheduler::lock;

/// The signal that was caught, or zero.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// A signal that no longer cancels anything, but that the process must still die by.
static DEFERRED: AtomicUsize = AtomicUsize::new(0);

/// While this is set, a signal kills the process at once.
static IS_BLOCKED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The handlers that set [`CAUGHT`].
static HANDLERS: Mutex<Vec<(i32, SigId)>> = Mutex::new(Vec::new());

/// Says when work must stop.
#[derive(Clone, Debug)]
pub(crate) struct Cancel {
    /// The deadline, and the timeout that set the deadline.
    limit: Option<(Instant, Duration)>,
    is_abandoned: Option<Arc<AtomicBool>>,
}

/// Dropping this says that nobody is waiting for the answer any more.
pub(crate) struct Abandon(Arc<AtomicBool>);

impl Drop for Abandon {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Cancel {
    pub(in crate::base) fn on_signal() -> Self {
        Self {
            limit: None,
            is_abandoned: None,
        }
    }

    /// Also stops after `timeout`.
    pub fn within(&self, timeout: Option<Duration>) -> Self {
        let limit = timeout.and_then(|it| Some((Instant::now().checked_add(it)?, it)));
        Self {
            limit: self.limit.into_iter().chain(limit).min(),
            ..self.clone()
        }
    }

    pub(in crate::base) fn abandonable(&self) -> (Self, Abandon) {
        let flag = Arc::<AtomicBool>::default();
        (
            Self {
                limit: self.limit,
                is_abandoned: Some(Arc::clone(&flag)),
            },
            Abandon(flag),
        )
    }

    pub fn is_abandoned(&self) -> bool {
        (self.is_abandoned.as_ref()).is_some_and(|it| it.load(Ordering::Relaxed))
    }

    /// Sleeps, unless the work is cancelled meanwhile.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            std::thread::sleep(left.min(Duration::from_millis(100)));
            self.check()?;
        }
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        if is_signalled() || self.is_abandoned() {
            return Err(Error::new(Code::Interrupted, "interrupted"));
        }
        match self.limit {
            Some((end, timeout)) if Instant::now() >= end => {
                let message = format!("timed out after {} s", timeout.as_secs_f64());
                Err(Error::new(Code::TimedOut, message))
            }
            _ => Ok(()),
        }
    }
}

/// For a callback that can be given no [`Cancel`].
pub(crate) fn is_signalled() -> bool {
    CAUGHT.load(Ordering::Relaxed) != 0
}

/// Makes the terminating signals cancel the work instead of killing this process.
pub(crate) fn catch_signals() -> io::Result<()> {
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hangup) {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&IS_BLOCKED))?;
        let handler =
            signal_hook::flag::register_usize(signal, Arc::clone(&CAUGHT), signal as usize)?;
        lock(&HANDLERS).push((signal, handler));
    }
    // Past `ulimit -f` a write should fail, as on a full disk, and not kill the writer.
    if !is_ignored(SIGXFSZ) {
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    }
    Ok(())
}

/// For a read of the user's input, which cannot poll. There must be nothing to clean up yet.
pub(crate) fn killable<T>(read: impl FnOnce() -> T) -> T {
    IS_BLOCKED.store(true, Ordering::SeqCst);
    exit_if_signalled();
    let result = read();
    IS_BLOCKED.store(false, Ordering::SeqCst);
    result
}

/// Makes caught signals do nothing. Children would inherit an ignored signal, but do not inherit
/// this.
pub(super) fn disregard(signals: &[i32]) {
    for (signal, handler) in lock(&HANDLERS).iter() {
        if signals.contains(signal) {
            signal_hook::low_level::unregister(*handler);
        }
    }
}

/// Lets the work go on after a signal, until the next one.
pub(crate) fn defer_signal() {
    DEFERRED.fetch_max(CAUGHT.swap(0, Ordering::Relaxed), Ordering::Relaxed);
}

/// Dies by the signal that was caught, if any, so that a calling shell stops too.
pub(crate) fn exit_if_signalled() {
    defer_signal();
    if let signal @ 1.. = DEFERRED.load(Ordering::Relaxed) {
        let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
    }
}

/// Whether the caller chose to ignore `signal`, as `nohup` does.
#[expect(unsafe_code, reason = "only sigaction can read a signal's disposition")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with a null new action the call only writes
    // the current action into `current`.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
