use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::probe::{every_parser, read_all};
use super::*;
use crate::base::error::Code;
use crate::git::entry;

/// Real record shapes mixed with noise, so that the parsers get past their first field.
fn streams() -> impl Strategy<Value = Vec<u8>> {
    let shaped = prop_oneof![
        "[HShsM] (100644|100755|120000|160000|040000) [0-9a-f]{40} [0-3]\t[^\0]{0,9}\0",
        "(100644|120000|160000) (blob|commit) [0-9a-f]{64}\t[^\0]{0,9}\0",
        "[ MAD?]{2} [^\0]{0,9}\0",
        "(worktree /|HEAD |branch refs/|locked|prunable|bare|)[^\0]{0,9}\0",
    ];
    let piece = prop_oneof![4 => shaped.prop_map(String::into_bytes), 1 => vec(any::<u8>(), 0..9)];
    vec(piece, 0..6).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_parser_panics_or_depends_on_chunking(bytes in streams(), sizes in vec(1..70usize, 1..5)) {
        every_parser(&bytes, &sizes);
    }

    #[test]
    fn index_paths_survive_any_chunking(
        paths in vec("[^\0/.]{1,40}", 0..20),
        sizes in vec(1..70usize, 1..5),
    ) {
        let record = |path| format!("H 100644 {} 0\t{path}\0", "a".repeat(40));
        let stream: String = paths.iter().map(record).collect();
        let (entries, error) = read_all(stream.as_bytes(), &sizes, entry::parse_index_entry);
        prop_assert_eq!(error, None);
        prop_assert_eq!(entries.into_iter().map(|entry| entry.path.to_string()).collect::<Vec<_>>(), paths);
    }
}

#[test]
fn a_record_may_fill_one_mib_and_no_more() {
    let stream = |length| [vec![b'a'; length], vec![0]].concat();
    let (paths, error) = read_all(&stream(MIB), &[4096], entry::parse_path);
    assert_eq!((paths.len(), error), (1, None));
    let (_, error) = read_all(&stream(MIB + 1), &[4096], entry::parse_path);
    assert_eq!(error.unwrap().code, Code::TooLarge);
}

#[test]
fn a_cut_record_is_an_error() {
    let (paths, error) = read_all(b"whole\0cu", &[3], entry::parse_path);
    assert_eq!(paths, ["whole".into()]);
    assert_eq!(error.unwrap().code, Code::GitFailed);
}

#[test]
fn an_index_path_cannot_leave_the_worktree() {
    for path in ["../x", "a/../../x", "/etc/passwd", "", "a//b"] {
        let record = format!("H 100644 {} 0\t{path}", "a".repeat(40));
        let parsed = entry::parse_index_entry(record.as_bytes());
        assert_eq!(parsed, Err(Malformed), "{path}");
    }
}
