//! Plain threads for work that waits on child processes.
//!
//! Such work also waits for the hashing pool, so it must not run on that pool's threads.

use std::collections::HashMap;
use std::hash::Hash;
use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

/// Runs both closures at once.
pub(crate) fn both<A: Send, B>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let a = scope.spawn(a);
        let b = b();
        (join(a), b)
    })
}

/// Runs `work` with `watch` beside it. The watcher's argument waits for a while, and says whether
/// the work is still running.
pub(crate) fn watched<T, W: Send>(
    watch: impl FnOnce(&dyn Fn(Duration) -> bool) -> W + Send,
    work: impl FnOnce() -> T,
) -> (W, T) {
    let (running, finished) = channel::<()>();
    both(
        move || watch(&|wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout)),
        move || {
            let _running = running;
            work()
        },
    )
}

/// Maps `items` on one thread per core, keeping their order.
pub(crate) fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    if items.len() <= 1 {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let take = || {
        let position = next.fetch_add(1, Ordering::Relaxed);
        Some((position, work(items.get(position)?)))
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..cores.min(items.len()))
            .map(|_| scope.spawn(|| std::iter::from_fn(take).collect::<Vec<_>>()))
            .collect();
        workers.into_iter().flat_map(join).collect()
    });
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Computes each value once, however many threads ask for it.
pub(crate) struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let cell = Arc::clone(lock(&self.0).entry(key).or_default());
        cell.get_or_init(compute).clone()
    }
}

/// A panic under the lock still reaches the caller, when its thread is joined.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}
