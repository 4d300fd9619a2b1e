//! The last few differences, so that each file's part of a page need not read the lane again.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::actions::diff::{Difference, Report};
use crate::base::error::Result;
use crate::base::scheduler::lock;

const KEPT: usize = 6;

type Entry = Arc<(Difference, Report)>;

/// Oldest first.
#[derive(Default)]
pub(super) struct Differences(Mutex<VecDeque<(String, Entry)>>);

impl Differences {
    /// `key` has to change when the lanes do.
    pub fn get(
        &self,
        key: String,
        make: impl FnOnce() -> Result<(Difference, Report)>,
    ) -> Result<Entry> {
        if let Some((_, entry)) = lock(&self.0).iter().find(|(it, _)| *it == key) {
            return Ok(Arc::clone(entry));
        }
        let entry = Arc::new(make()?);
        let mut kept = lock(&self.0);
        kept.push_back((key, Arc::clone(&entry)));
        if kept.len() > KEPT {
            kept.pop_front();
        }
        Ok(entry)
    }
}
