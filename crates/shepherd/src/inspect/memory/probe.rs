//! What the fuzzer holds the memory's tables to.

use super::files::Share;
use super::table::Table;

/// `body` is what the checksum covers. A table means the same after it is written again, and each
/// share of it gives either all its files or an error.
pub(crate) fn table(body: &[u8]) -> Option<()> {
    let table: Table = borsh::from_slice(body).ok()?;
    let written = borsh::to_vec(&table).ok();
    let again = (written.as_deref()).and_then(|it| borsh::from_slice::<Table>(it).ok());
    assert_eq!(again.and_then(|it| borsh::to_vec(&it).ok()), written);
    for share in &table.files {
        let files = share.unpack().ok()?;
        assert_eq!(files.len(), share.len());
        assert_eq!(Share::pack(&files).unpack(), Ok(files));
    }
    (!table.files.is_empty()).then_some(())
}
