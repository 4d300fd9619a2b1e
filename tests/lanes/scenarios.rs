//! Runs every story under `scenarios/lanes` and `scenarios/remove`.

use std::path::PathBuf;

use gitfixture::{Fixture, Hash, Layout, Refs, Variant};
use rstest::rstest;

#[rstest]
#[case::sha1_files(Hash::Sha1, Refs::Files)]
#[case::sha256_reftable(Hash::Sha256, Refs::Reftable)]
fn story(
    #[case] hash: Hash,
    #[case] refs: Refs,
    #[base_dir = "../../scenarios"]
    #[files("lanes/*/*.toml")]
    #[files("remove/*/*.toml")]
    path: PathBuf,
) {
    let layout = Layout::Linked;
    crate::support::story::play(&path, Fixture::new(Variant { hash, refs, layout }));
}
