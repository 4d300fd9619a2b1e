//! What the standard harness gives a test and libtest-mimic does not: a thread, and captured output.

use std::cell::RefCell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};

use libtest_mimic::{Failed, Trial};

static IS_CAPTURING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Only a test's thread has notes.
    static NOTES: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub fn capture_output(is_wanted: bool) {
    IS_CAPTURING.store(is_wanted, Ordering::Relaxed);
    if is_wanted {
        panic::set_hook(Box::new(|panic| note(panic)));
    }
}

/// Adds a line to what a failure shows.
pub fn note(text: impl Display) {
    NOTES.with_borrow_mut(|notes| match notes {
        Some(notes) if IS_CAPTURING.load(Ordering::Relaxed) => *notes += &format!("{text}\n"),
        _ => eprintln!("{text}"),
    });
}

/// The `chmod` step takes capabilities from its thread for good, so no thread serves two tests.
pub fn new(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    let run = move || {
        NOTES.set(Some(String::new()));
        let outcome = panic::catch_unwind(AssertUnwindSafe(test));
        outcome.map_err(|_| Failed::from(NOTES.take().unwrap_or_default()))
    };
    Trial::test(name, || std::thread::spawn(run).join().unwrap())
}
