//! The one scheduler. Whoever has work does the work, and is helped while a core is spare.
//!
//! Nobody ever waits for a core, so work can nest to any depth, and can start on any thread, even
//! one of another library's pool. [`both`] and [`watched`] take no core: those two are for threads
//! that wait on a child or a timer.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

/// A stream holds at most this many items, which bounds memory however long the stream is.
const MAX_QUEUED: usize = 4096;
/// While a stream is being fed, a helper starts only if this much work is waiting.
const WORTH_A_THREAD: usize = 256;

pub(crate) struct Scheduler {
    /// How many helpers are at work, less the callers that only wait for theirs.
    helpers: AtomicIsize,
    cores: LazyLock<usize>,
}

impl Scheduler {
    pub fn for_all_cores() -> Self {
        Self {
            helpers: AtomicIsize::new(0),
            cores: LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get)),
        }
    }

    pub fn cores(&self) -> usize {
        *self.cores
    }

    /// Maps `items`, keeping their order.
    pub fn map<'a, T: Sync, R: Send>(
        &self,
        items: &'a [T],
        work: impl Fn(&'a T) -> R + Sync,
    ) -> Vec<R> {
        let results = Mutex::new(Vec::new());
        let work = |items: &mut dyn Iterator<Item = (usize, &'a T)>| {
            for (position, item) in items {
                let result = work(item);
                lock(&results).push((position, result));
            }
        };
        let queue = Queue {
            scheduler: self,
            items: Mutex::new(items.iter().enumerate().collect()),
            max_share: 1,
            work,
        };
        queue.run(|_| ());
        let mut results = std::mem::take(&mut *lock(&results));
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Hands `work` all that `feed` submits, while `feed` is still running. Each call of `work` must
    /// use up its iterator, which gives shares of neighbours for as long as any are waiting.
    pub fn stream<T: Send, R>(
        &self,
        max_share: usize,
        feed: impl FnOnce(&mut dyn FnMut(T)) -> R,
        work: impl Fn(&mut dyn Iterator<Item = T>) + Sync,
    ) -> R {
        Queue {
            scheduler: self,
            items: Mutex::default(),
            max_share,
            work,
        }
        .run(feed)
    }

    fn take_core(&self) -> bool {
        let one_more = |helpers| (helpers + 1 < self.cores() as isize).then_some(helpers + 1);
        self.helpers
            .fetch_update(Relaxed, Relaxed, one_more)
            .is_ok()
    }
}

struct Queue<'a, T, Work> {
    scheduler: &'a Scheduler,
    items: Mutex<VecDeque<T>>,
    max_share: usize,
    work: Work,
}

impl<T: Send, Work: Fn(&mut dyn Iterator<Item = T>) + Sync> Queue<'_, T, Work> {
    fn run<R>(&self, feed: impl FnOnce(&mut dyn FnMut(T)) -> R) -> R {
        let fed = thread::scope(|scope| {
            let fed = feed(&mut |item| {
                let mut items = lock(&self.items);
                items.push_back(item);
                let waiting = items.len();
                drop(items);
                if waiting >= MAX_QUEUED {
                    self.work_down_to(MAX_QUEUED / 2, scope);
                } else if waiting >= WORTH_A_THREAD {
                    self.recruit(scope);
                }
            });
            self.work_down_to(0, scope);
            // This thread only waits from here on, so its core can help with nested work.
            self.scheduler.helpers.fetch_sub(1, Relaxed);
            fed
        });
        self.scheduler.helpers.fetch_add(1, Relaxed);
        fed
    }

    fn work_down_to<'scope>(&'scope self, left: usize, scope: &'scope Scope<'scope, '_>) {
        let shares = std::iter::from_fn(|| self.take_share(left)).inspect(|_| {
            if !lock(&self.items).is_empty() {
                self.recruit(scope);
            }
        });
        (self.work)(&mut shares.flatten());
    }

    fn recruit<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let give_back = || self.scheduler.helpers.fetch_sub(1, Relaxed);
        let help = move || {
            self.work_down_to(0, scope);
            give_back();
        };
        // Where no thread can start, the caller does all the work.
        if self.scheduler.take_core() && thread::Builder::new().spawn_scoped(scope, help).is_err() {
            give_back();
        }
    }

    /// Shares shrink towards the end, so that all cores finish together.
    fn take_share(&self, left: usize) -> Option<Vec<T>> {
        let mut items = lock(&self.items);
        let length = items
            .len()
            .div_ceil(2 * self.scheduler.cores())
            .min(self.max_share);
        (items.len() > left).then(|| items.drain(..length).collect())
    }
}

/// Maps `items`, keeping their order, for work that waits for a child. The number of threads is
/// then the user's, and not the scheduler's.
pub(crate) fn in_jobs<'a, T: Sync, R: Send>(
    jobs: NonZero<usize>,
    items: &'a [T],
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    let (waiting, done) = (Mutex::new(items.iter().enumerate()), Mutex::new(Vec::new()));
    let next = || lock(&waiting).next();
    let drain = || {
        while let Some((position, item)) = next() {
            let result = work(item);
            lock(&done).push((position, result));
        }
    };
    thread::scope(|scope| {
        for _ in 1..jobs.get().min(items.len()) {
            let _ = thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
    let mut done = std::mem::take(&mut *lock(&done));
    done.sort_by_key(|(position, _)| *position);
    done.into_iter().map(|(_, result)| result).collect()
}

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

/// Computes each value once, however many threads ask for the value.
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

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn nested_work_is_all_done_once_and_gives_every_core_back() {
        let scheduler = Scheduler {
            helpers: AtomicIsize::new(0),
            cores: LazyLock::new(|| 3),
        };
        let lengths = [0, 1, 3 * MAX_QUEUED, 7, WORTH_A_THREAD];
        let sums = scheduler.map(&lengths, |length| {
            let sum = AtomicUsize::new(0);
            let add =
                |items: &mut dyn Iterator<Item = usize>| _ = sum.fetch_add(items.sum(), Relaxed);
            scheduler.stream(64, |submit| (1..=*length).for_each(submit), add);
            sum.into_inner()
        });
        assert_eq!(sums, lengths.map(|it| it * (it + 1) / 2));
        assert_eq!(scheduler.helpers.into_inner(), 0);
    }
}
