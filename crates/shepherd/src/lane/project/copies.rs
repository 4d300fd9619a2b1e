//! Keeps the copies of the ledgers fresh, and lets a copy stand in for a ledger that is gone.

use super::{Project, ledgers};
use crate::base::error::Result;
use crate::lane::records::{Address, Copies};

impl Project {
    pub fn record_copies(&self) -> Result<Copies> {
        let home = self.context().home()?;
        Ok(Copies::of(
            &home,
            self.store.common_dir(),
            &self.records_root(),
        ))
    }

    /// Sets aside the records of a lane that is gone, so that a new lane can have their address.
    pub fn retire_records(&self, address: &Address) -> Result<()> {
        address.set_aside(self.context().now())?;
        // There may never have been a copy.
        let _ = self.record_copies()?.forget(address);
        Ok(())
    }

    /// A copy that cannot be written or read costs only the safety that it would have given.
    pub(super) fn attach_copies(&mut self) {
        let Ok(copies) = self.record_copies() else {
            return;
        };
        let root = self.records_root();
        for record in self.lanes.iter().filter_map(|it| it.record.as_ref()) {
            if record.address.root == root && record.fault.is_none() {
                let _ = copies.refresh(&record.address);
            }
        }
        for lost in copies.lost().unwrap_or_default() {
            let unrecorded = self.lanes.iter_mut().filter(|it| it.record.is_none());
            match ledgers::best_fit(&lost, unrecorded) {
                Some((lane, true)) => (lane.record, lane.is_ledger_lost) = (Some(lost), true),
                Some((_, false)) => {}
                // A later lane of the same name must not inherit the scope.
                None => drop(copies.forget(&lost.address)),
            }
        }
    }
}
